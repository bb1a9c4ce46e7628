// The engine that runs on the CPU through GMP: for small exponents, and the oracle that others are tested against.
#pragma once

#include "engine/engine.h"

namespace gpuowl::inline engine {

std::unique_ptr<Engine> makeGmpEngine(u64 exponent);
std::unique_ptr<EngineSource> gmpEngines(u64 exponent);

}  // namespace gpuowl::inline engine
