#include "engine/engine.h"

#include <stdexcept>

#include "base/stop.h"
#include "engine/slab.h"

namespace gpuowl::inline engine {

std::unique_ptr<Slab> Engine::makeSlab(u32 /*count*/) { throw std::logic_error("this engine has no slabs"); }

void Engine::heed() const {
  throwIfStopped();
  if (onHeed) { onHeed(); }
}

}  // namespace gpuowl::inline engine
