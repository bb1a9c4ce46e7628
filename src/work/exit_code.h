// How the program ends.
#pragma once

#include <functional>

namespace gpuowl::work {

// `unfinished` is for a command that was stopped before its verdict or its last figure.
enum class ExitCode {
  done,
  checkFailed,
  badInput,
  deviceFailed,
  fileSystemFailed,
  folderInUse,
  unfinished,
  programFault
};

// Runs `body`. If it throws, says why in one line and gives the code for that kind of failure. A stop is a clean
// end for work, which resumes; for any other command it is `unfinished`.
ExitCode guarded(const std::function<ExitCode()>& body, ExitCode ifStopped = ExitCode::done);

}  // namespace gpuowl::work
