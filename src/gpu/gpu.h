// A device made ready for plans: its compiler, and its limits as probes find them or the user overrides them.
#pragma once

#include "device/compiler.h"
#include "plan/fit.h"

struct Gpu {
  Compiler compiler;
  Hardware hardware;
  bool timeKernels = false;

  [[nodiscard]] const Device& device() const { return *compiler.device; }
};

// Throws DeviceError.
Gpu openGpu(const Compiler& compiler);
