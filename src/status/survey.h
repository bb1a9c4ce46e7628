// A work folder at a glance. Gathering it takes no lock and changes nothing, so another copy may be running there.
#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "formats/task.h"
#include "work/kinds.h"
#include "work/settings.h"

namespace gpuowl::status {

struct TaskStatus {
  Task task;
  std::string place;  // "worktodo.txt:3"; empty for a task that no work file lists
  bool running = false;
  std::string stage;  // "P1" or "P2" while a running task is in P-1
  primality::TaskState state;
  double percent = 0;
  std::optional<double> microsPerIteration;
  std::optional<double> secondsLeft;  // for a task not yet begun, scaled from the speed of the one before
  std::optional<std::time_t> finish;  // if the work file runs on from now, in order
};

struct FolderStatus {
  std::string folder;
  bool running = false;
  std::vector<TaskStatus> tasks;
  std::vector<std::string> problems;  // the first lines that cannot run
  u64 results = 0;
  u64 proofBytesNeeded = 0;  // beyond what is stored, by each worker's hungriest task together
  u64 freeBytes = 0;
};

FolderStatus folderStatus(const work::WorkSettings& settings);

}  // namespace gpuowl::status
