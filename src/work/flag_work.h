// A worker's share of the tasks that a flag gives.
#pragma once

#include "work/steps.h"

namespace gpuowl::work {

class FlagWork {
 public:
  // `finished`: the reports that an earlier run had begun.
  FlagWork(StepRunner& runner, std::vector<Report> finished) : steps(runner), resumed(std::move(finished)) {}

  // Until none is left or a stop comes. After a DeviceError, another call goes on with the same task.
  ExitCode run();

 private:
  bool runToItsEnd(WorkItem item);

  StepRunner& steps;
  const WorkSettings& settings = steps.settings;
  Observer& observer = steps.observer;
  Team& team = steps.team;
  std::vector<Report> resumed;
  std::optional<WorkItem> taken;
};

}  // namespace gpuowl::work
