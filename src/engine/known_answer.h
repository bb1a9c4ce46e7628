// A check of every kernel of an engine, at full size and in about the time of one read: GPU compilers do miscompile.
#pragma once

#include "engine/engine.h"

namespace gpuowl::inline engine {

bool passesKnownAnswer(Engine& engine);

}  // namespace gpuowl::inline engine
