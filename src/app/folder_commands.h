// The commands that look at a work folder, and need no device.
#pragma once

#include <string>

#include "app/options.h"
#include "status/survey.h"

namespace gpuowl::app {

// With the other folders of its pool, each read under its own config.txt.
status::FolderStatus statusOf(const Options& options);

// -status and -report. Each returns what to print.
std::string showStatus(const Options& options);
std::string writeReport(const Options& options);

}  // namespace gpuowl::app
