// The engines of ECM and P+1.
#pragma once

#include "engine/engine.h"
#include "tune/setup.h"

namespace gpuowl::machine {

// Batches have transforms down to 64 words, which single residues have not.
constexpr u64 FIRST_BATCH_EXPONENT = 1000;

using MakeEngines = std::function<std::unique_ptr<EngineSource>()>;

// A batch gets a plan of its own, since a full card favours other shapes than a nearly empty one. Whatever needs no
// batch, as a polynomial stage 2 does, is left to the source that `singles` then makes.
std::unique_ptr<EngineSource> withBatches(const tune::DeviceSetup& setup, Modulus modulus, MakeEngines singles);

}  // namespace gpuowl::machine
