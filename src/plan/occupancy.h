// How many work-groups of a pass fit on a unit, by their local memory, threads and registers.
#pragma once

#include <vector>

#include "plan/hardware.h"
#include "plan/plan.h"

namespace gpuowl::plan {

// How many butterflies a work-group deals out at a time in each stage of a pass.
std::vector<u32> stageItems(const Plan& plan, Pass pass);

// A work-group's local memory: a quick upper bound, unless the exact figure lets more groups fit.
u32 localBytes(const Plan& plan, Pass pass, const Hardware& hardware);
// 0 when even one does not fit.
u32 groupsByLocalMemory(u32 bytes, const Hardware& hardware);

// About the fewest registers with which a pass hardly spills, and the most that let so many groups share a unit.
u32 registersNeeded(const Plan& plan, Pass pass, u32 threads);
u32 registersFor(u32 groups, u32 threads, const Hardware& hardware);
u32 groupsByThreads(u32 threads, u32 registers, const Hardware& hardware);

}  // namespace gpuowl::plan
