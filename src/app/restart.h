// Starting this program anew, as the last remedy for a lost context. After a reset or a kernel's fault, NVIDIA's driver
// refuses every new context to the process that had the old one.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace gpuowl::app {

// Whether this process was started in that way.
bool isRestart();

// After such a refusal. True, once, when all workers are to save and end for it.
bool askForRestart();

// If they were, this gives the driver a `wait` to recover, and then runs the program again in place of this one.
// Otherwise it returns the exit code: `code`, unless that failed.
int restartIfDue(const std::vector<std::string>& arguments, int code,
                 std::chrono::milliseconds wait = std::chrono::seconds(10));

}  // namespace gpuowl::app
