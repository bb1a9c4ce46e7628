// The OpenCL C++ bindings, set to version 1.2 with exceptions.
#pragma once

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>

#include "base/errors.h"

namespace gpuowl::device {

DeviceError deviceError(const cl::Error& error);

// Runs `work`, turning the bindings' exceptions into ours.
template <typename Work>
decltype(auto) onDevice(Work&& work) {
  try {
    return work();
  } catch (const cl::Error& error) { throw deviceError(error); }
}

}  // namespace gpuowl::device
