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

// If they were, this gives the driver some seconds to recover. Call it while orders are still heard.
void restIfDue();
void setRestBeforeRestart(std::chrono::milliseconds time);  // for tests

// And this then runs the program again in place of this one, unless it was stopped. Otherwise it returns the exit code:
// `code`, unless that failed.
int restartIfDue(const std::vector<std::string>& arguments, int code);

}  // namespace gpuowl::app
