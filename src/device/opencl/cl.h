// The OpenCL C++ bindings, set to version 1.2 with exceptions.
#pragma once

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>

#include "device/device.h"

namespace gpuowl::device::opencl {

// Asks a driver's library, as a loader does. Empty when it is missing.
std::vector<cl_platform_id> platformsOf(const std::string& library);

std::shared_ptr<Context> connect(const cl::Device& device, const Description& description);

}  // namespace gpuowl::device::opencl
