// Fitting a plan to a device: threads, registers and the other knobs that it leaves open.
#pragma once

#include "plan/hardware.h"
#include "plan/padding.h"

namespace gpuowl::plan {

// How many butterflies a work-group has in each stage of a pass.
std::vector<u32> stageItems(const Plan& plan, Pass pass);

// The plan with every knob set.
Plan fitted(Plan plan, const Hardware& hardware);

// Whether one kernel of a fitted plan runs both passes.
bool joinsPasses(const Plan& plan);

// About the fewest registers with which a pass hardly spills, and the most that let so many groups share a unit.
u32 registersNeeded(const Plan& plan, Pass pass);
u32 registersFor(u32 groups, u32 threads);

// How many work-groups of a fitted plan's pass run at once on a unit.
u32 groupsPerUnit(const Plan& plan, Pass pass, const Hardware& hardware);

// The work-groups of the resident kernel, which runs both passes: no more than are sure to run at once.
u32 residentGroups(const Plan& plan, const Hardware& hardware);

// The device memory of an engine with no registers, and what a test needs beyond that.
u64 engineBytes(const Plan& plan);
constexpr u64 TEST_REGISTERS = 5;

// Why the device cannot run the plan for that exponent, its limit on bits per word aside; empty when it can.
std::string obstacle(const Plan& plan, u64 exponent, const Hardware& hardware);
// Throws InputError with that reason.
void checkRunnable(const Plan& plan, u64 exponent, const Hardware& hardware);

// The plan with the kernels that ask least of a driver: no assembly, and no work-group that waits for another.
Plan plain(Plan plan);

constexpr Knob threadsKnob(Pass pass) { return pass == Pass::rows ? Knob::rowThreads : Knob::columnThreads; }
constexpr Knob registersKnob(Pass pass) { return pass == Pass::rows ? Knob::rowRegisters : Knob::columnRegisters; }
constexpr Knob aheadKnob(Pass pass) { return pass == Pass::rows ? Knob::rowAhead : Knob::columnAhead; }

}  // namespace gpuowl::plan
