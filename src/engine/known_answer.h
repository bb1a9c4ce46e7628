// Work with a known answer, which tells a sound engine from a miscompiled one, or one that returns zeros or noise.
#pragma once

#include "engine/engine.h"

namespace gpuowl::inline engine {

enum class Depth {
  quick,  // a few squarings of a small number
  full    // every kernel of a test at full size, in about the time of one read
};

// Leaves the engine's health for the caller to take.
bool givesKnownAnswer(Engine& engine, Depth depth);

// The full check, with a health that can be trusted.
bool passesKnownAnswer(Engine& engine);

}  // namespace gpuowl::inline engine
