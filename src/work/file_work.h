// A worker's share of the lines in the work files.
#pragma once

#include "work/steps.h"

namespace gpuowl::work {

class FileWork {
 public:
  explicit FileWork(StepRunner& runner) : steps(runner), queue(runner.settings, runner.team) {}

  // Until none is left, unless it is to wait for more, or until a stop or -finish comes.
  ExitCode run();

 private:
  ExitCode finishLines();
  std::optional<Assignment> nextAssignment();
  bool runStep(Assignment assignment);
  [[nodiscard]] bool mayHaveHaltedAnother(const WorkItem& item) const;
  bool passOver(const WorkItem& item, const std::runtime_error& error);
  ExitCode outOfWork();

  StepRunner& steps;
  const WorkSettings& settings = steps.settings;
  Observer& observer = steps.observer;
  WorkQueue queue;
  bool waiting = false;  // for work, and the user knows
};

}  // namespace gpuowl::work
