// Pollard's P-1 method, as a task of its own or ahead of a primality test. docs/p-1.md has the user's view.
#pragma once

#include "run/outcome.h"
#include "run/recovery.h"
#include "run/settings.h"

namespace gpuowl::factor {

// Throws InputError for bounds beyond the limits.
void checkBounds(const Task& task);

// True for a P-1 task, and for a test that asks for P-1 until the result of that is recorded.
bool needsPm1(const Task& task, const run::RunSettings& settings);

// Along a PRP test it also advances the test. Throws Stopped, once saved, after a stop request or -iters.
run::Outcome runPm1(const Task& task, const run::RunSettings& settings, run::Recovery& recovery);

// Once any result of the task is recorded.
void cleanUpPm1(const Task& task, const Result& result, const run::RunSettings& settings);

}  // namespace gpuowl::factor
