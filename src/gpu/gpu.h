// A device made ready for plans: its compiler, and its limits as probes find them or the user overrides them.
#pragma once

#include "device/compiler.h"
#include "plan/fit.h"

namespace gpuowl::gpu {

using namespace plan;  // this layer runs plans, and speaks their language throughout

struct Gpu {
  device::Compiler compiler;
  Hardware hardware;
  bool timeKernels = false;

  [[nodiscard]] const device::Device& device() const { return *compiler.device; }
};

// Throws DeviceError.
Gpu openGpu(const device::Compiler& compiler);

}  // namespace gpuowl::gpu
