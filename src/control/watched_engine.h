// An engine under the throttle and the watchdog. As they sit here, they cover all that is computed: tests, their
// checks, proofs and factoring.
#pragma once

#include <memory>

#include "control/pulse.h"
#include "control/throttle.h"
#include "engine/engine.h"

namespace gpuowl::control {

// Opening an engine or making a slab compiles kernels, and may take so many times as long as another call.
constexpr int OPENING_SLOWNESS = 5;

// `pulse` must outlive the engine's snapshots too.
std::unique_ptr<Engine> watchedEngine(std::unique_ptr<Engine> engine, Throttle& throttle, Pulse& pulse);

}  // namespace gpuowl::control
