// A device made ready for plans: its compiler, and its limits as probes find them or the user overrides them.
#pragma once

#include "device/compiler.h"
#include "plan/fit.h"
#include "plan/like.h"

namespace gpuowl::gpu {

using namespace plan;  // this layer runs plans, and speaks their language throughout

struct Gpu {
  device::Compiler compiler;
  Hardware hardware;
  bool timeKernels = false;
  const Family* like = nullptr;

  [[nodiscard]] const device::Device& device() const { return *compiler.device; }

  // The card, and the family that it imitates.
  [[nodiscard]] std::string name() const;
  // One line: the card, its driver, the launcher, the tier and the local memory.
  [[nodiscard]] std::string summary() const;

  // Plans as that family's cards would, and runs as they would as far as the launcher can hold it to that.
  void imitate(const Family& family);
};

// What the driver reports, completed from the table of families.
Hardware reportedHardware(const device::Description& device);

// For Hardware::fp64Slowness: from the table of families where that is certain, and else from timed kernels.
double fp64Slowness(const device::Compiler& compiler, const Hardware& hardware);

// The reported hardware, corrected by probes on a GPU. Throws DeviceError when even plain kernels do not run.
Gpu openGpu(const device::Compiler& compiler);

}  // namespace gpuowl::gpu
