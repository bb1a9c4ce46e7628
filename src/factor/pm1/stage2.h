// Running P-1 stage 2, with its progress lines, savefiles and recovery.
#pragma once

#include <functional>

#include "formats/pm1_state.h"
#include "run/recovery.h"
#include "run/saves.h"

// Writes `state` in the background.
void savePm1State(const Pm1State& state, Saves& saves, const Ladder& ladder);

// Takes `state` on to its goal, unless `needless` says so before. Throws Stopped, once saved, after a stop request or
// as many multiplications as -iters says.
void runStage2(Pm1State& state, const RunSettings& settings, Saves& saves, Ladder& ladder,
               const std::function<bool()>& needless);
