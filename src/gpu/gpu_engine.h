// The engine that runs a plan on an OpenCL device.
#pragma once

#include "engine/engine.h"
#include "gpu/gpu.h"

class GpuEngine : public Engine {
 public:
  // With Gpu::timeKernels: each kernel's mean microseconds since the last call.
  virtual std::map<std::string, double> takeKernelMicros() = 0;
};

// Fits the plan and builds its kernels. An engine for `squaringsOnly`, which is enough for timing, has no product, sum
// or step. Throws InputError when the device cannot run the plan.
std::unique_ptr<GpuEngine> makeGpuEngine(const Gpu& gpu, const Plan& plan, u64 exponent, bool squaringsOnly = false);

// Starts building that engine's kernels in the background.
std::vector<PendingProgram> startBuilding(const Gpu& gpu, const Plan& plan, u64 exponent, bool squaringsOnly);
