// How the program ends.
#pragma once

#include <functional>
#include <string_view>

namespace gpuowl::work {

// `unfinished` is for a command that was stopped before its verdict or its last figure.
enum class ExitCode { done, checkFailed, badInput, deviceFailed, fileSystemFailed, folderInUse, unfinished };

// Runs `body`. If it throws, says why in one line, tells `onFailure` too, and gives the code for that kind of failure.
ExitCode guarded(const std::function<ExitCode()>& body,
                 const std::function<void(std::string_view cause)>& onFailure = {});

}  // namespace gpuowl::work
