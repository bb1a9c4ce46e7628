// No P-1 work is thrown away. A run that a line has no use for is shelved in a folder beside the savefiles, and each
// line starts from the stored run that leaves it least to do, whatever kind of line made that.
//
//   B1-<from>-<to>/     a stage 1 under way, which extends the finished one of B1 = from
//   B2-<B1>-<from>/     a finished stage 1, and stage 2's product for the primes above `from`
#pragma once

#include <filesystem>
#include <vector>

#include "factor/bounds.h"
#include "formats/pm1_state.h"
#include "formats/task.h"
#include "run/settings.h"

namespace gpuowl::factor {

struct StoredRun {
  Pm1State state;
  std::filesystem::path folder{};  // with the savefiles of a stage 1 to state.goalB1
  u64 squarings = 0;               // that those have done
  bool isOwn = false;              // it lies in the task's folder, or on a shelf there
};

// Those of all the exponent's folders and shelves. Damaged files are passed over.
std::vector<StoredRun> storedRuns(const Task& task, const run::RunSettings& settings);

// About how many squarings' time a run needs to reach these bounds, with stage 2 starting at `b2Start` or below.
double squaringsLeft(const StoredRun& run, Bounds bounds, u64 b2Start);
double stage2Squarings(u64 from, u64 to);

// The task's stage 1 under way, and a copy of its state.
void shelveStage1(const Task& task, const run::RunSettings& settings, const Pm1State& state);
void shelveState(const Task& task, const run::RunSettings& settings, const Pm1State& state);
// Makes that run's stage 1 the task's own. Another line's folder is left as it is.
void takeStage1(const Task& task, const run::RunSettings& settings, const StoredRun& run);
void removeShelves(const Task& task, const run::RunSettings& settings);

}  // namespace gpuowl::factor
