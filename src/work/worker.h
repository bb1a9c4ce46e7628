// The program's main job: workers that take tasks, run them and report them, until none is left or a stop comes.
#pragma once

#include "machine/engines.h"
#include "work/exit_code.h"
#include "work/locks.h"
#include "work/settings.h"

namespace gpuowl::work {

// Runs one worker for each of `engines`, in the current folder. The gravest of their exit codes is returned.
ExitCode runWorkers(const FolderLock& folder, const WorkSettings& settings,
                    const std::vector<machine::EngineOptions>& engines,
                    const std::vector<machine::DeviceListing>& devices);

}  // namespace gpuowl::work
