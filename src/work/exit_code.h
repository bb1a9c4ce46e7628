// How the program ends.
#pragma once

#include <functional>

namespace gpuowl::work {

enum class ExitCode { done, checkFailed, badInput, deviceFailed, fileSystemFailed, folderInUse };

// Runs `body`. If it throws, says why in one line and gives the code for that kind of failure.
ExitCode guarded(const std::function<ExitCode()>& body);

}  // namespace gpuowl::work
