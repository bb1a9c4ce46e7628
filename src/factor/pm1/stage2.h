// Running P-1 stage 2, with its progress lines, savefiles and recovery.
#pragma once

#include <functional>

#include "formats/pm1_state.h"
#include "run/outcome.h"
#include "run/recovery.h"
#include "run/saves.h"

namespace gpuowl::factor {

// Writes `state` in the background.
void savePm1State(const Pm1State& state, run::Saves& saves, const run::Recovery& recovery);

// Takes `state` on to its goal, unless `needless` says so before. -iters counts multiplications. Throws Stopped,
// once saved.
run::End runStage2(Pm1State& state, const run::RunSettings& settings, run::Saves& saves, run::Recovery& recovery,
                   const std::function<bool()>& needless);

}  // namespace gpuowl::factor
