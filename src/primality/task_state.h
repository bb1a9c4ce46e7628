// How far a test has come, by its files.
#pragma once

#include "formats/savefile.h"
#include "formats/task.h"
#include "run/settings.h"

namespace gpuowl::primality {

SaveKind saveKindOf(const Task& task);

struct TaskState {
  u64 iteration = 0;  // 0 before the first savefile
  u64 total = 0;
  double seconds = 0;  // spent on those iterations
  u64 errors = 0;
  int proofPower = 0;
  u64 proofBytes = 0;        // the disk that the proof takes at its peak
  u64 proofBytesStored = 0;  // the part of that already taken
};

// -status: reads only names and header lines and changes nothing, so another process may be running the task.
TaskState taskState(const Task& task, const run::RunSettings& settings);

}  // namespace gpuowl::primality
