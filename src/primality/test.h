// A PRP test, an LL test or Cert work as a whole: checking it, running it, and clearing it away.
#pragma once

#include "primality/cofactor.h"
#include "run/outcome.h"
#include "run/recovery.h"
#include "run/save_folder.h"
#include "run/task_state.h"

namespace gpuowl::primality {

// Throws InputError for what needs no device to refuse: a factor that does not divide, a missing Cert start file.
void checkTest(const Task& task, const run::RunSettings& settings);

run::SaveId saveIdOf(const Task& task, const run::RunSettings& settings);

// The savefiles of a prime are kept, and with -noclean those of any test. They must not give a result again, so they
// are marked as reported, and the next run of that test first moves them into a folder finished-<n>/ beside them.
bool isReported(const Task& task, const run::RunSettings& settings);
void setReportedRunAside(const Task& task, const run::RunSettings& settings);

// Of a test or Cert work, leaving out its P-1. Changes nothing, so another process may be running the task.
run::TaskState taskState(const Task& task, const run::RunSettings& settings);

// From its savefile or from the start. Throws Stopped, once saved.
run::Outcome runTest(const Task& task, EarlierResults earlier, const run::RunSettings& settings,
                     run::Recovery& recovery);

// Once a result of the task is recorded, which may be that of the factoring before it.
void cleanUpTest(const Task& task, const Result& result, const run::RunSettings& settings);

}  // namespace gpuowl::primality
