// From the user's options to a device that is ready for plans.
#pragma once

#include "gpu/gpu.h"
#include "machine/wishes.h"

namespace gpuowl::machine {

// Takes the best launcher that works, applies the user's limits, and logs the outcome. Throws DeviceError.
gpu::Gpu openDevice(const EngineOptions& options, const Wishes& wishes);

}  // namespace gpuowl::machine
