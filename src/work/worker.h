// The program's main job: workers that take tasks, run them and report them, until none is left or a stop comes.
#pragma once

#include "machine/machine.h"
#include "work/exit_code.h"
#include "work/locks.h"
#include "work/observer.h"
#include "work/settings.h"

namespace gpuowl::work {

struct WorkerSetup {
  machine::EngineOptions engine;
  run::RunSettings run;  // WorkSettings::run, with whatever is this worker's own
  std::string uid = {};  // of its GPU, for the results
  Observer* observer = nullptr;
};

// Runs one worker for each of `setups`. The gravest of their exit codes is returned.
ExitCode runWorkers(const FolderLock& folder, const WorkSettings& settings, const std::vector<WorkerSetup>& setups);

}  // namespace gpuowl::work
