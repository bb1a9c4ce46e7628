// Where work comes from, where its results go, and in whose name.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "formats/task.h"
#include "run/settings.h"

namespace gpuowl::work {

// -prp, -ll, -pm1 or -tf.
struct FlagTask {
  Task task;
  std::string line;             // the same as a work line, which is how a receipt and -status know it
  bool fromKnownDepth = false;  // -tf gave no levels, so the lower one is yet to be found
};

struct WorkSettings {
  // The work folder. No other path here is relative to it.
  [[nodiscard]] const std::filesystem::path& folder() const { return run.dir; }

  std::filesystem::path pool;
  std::filesystem::path workFile;  // in place of worktodo.txt, as mfaktc's settings may name one
  std::filesystem::path results;
  std::filesystem::path reclaim;  // a worker's folder to take over first
  std::string user;
  std::string computer;

  std::optional<FlagTask> flagTask;
  bool wait = false;
  bool smallest = false;
  u64 b1 = 0;
  u64 b2 = 0;
  u64 b2Ratio = 0;
  run::RunSettings run;
};

// -B1, -B2 and -rB2 fill in the bounds that a line with P-1 leaves open.
Task withDefaultBounds(Task task, const WorkSettings& settings);

}  // namespace gpuowl::work
