// From the user's options to a device that is ready for plans.
#pragma once

#include "gpu/gpu.h"
#include "machine/wishes.h"

namespace gpuowl::machine {

// Takes the best launcher that works, applies the user's limits, and logs the outcome. Throws DeviceError.
gpu::Gpu openDevice(const EngineOptions& options, const Wishes& wishes);

// With the vendor's own launcher; or, with a note that says why, with the one that every vendor has.
gpu::Gpu withBestLauncher(const device::Device& device, const EngineOptions& options);

// For when no driver lists a GPU: a loud warning if the machine has one.
void sayNoGpu(const device::Description& used, device::GpuSign sign, bool chosenByUser);

}  // namespace gpuowl::machine
