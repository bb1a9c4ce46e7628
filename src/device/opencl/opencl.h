// Launching through OpenCL, which every vendor has.
#pragma once

#include "device/device.h"

namespace gpuowl::device::opencl {

// GPUs first.
std::deque<Device> findDevices();

}  // namespace gpuowl::device::opencl
