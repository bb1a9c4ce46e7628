#include "engine/engine.h"

#include "base/stop.h"
#include "engine/slab.h"

namespace gpuowl::inline engine {

std::unique_ptr<Slab> Engine::makeSlab(u32 /*count*/) { return nullptr; }

void Engine::heed() const {
  throwIfStopped();
  if (onHeed) { onHeed(); }
}

}  // namespace gpuowl::inline engine
