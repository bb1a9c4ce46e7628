// A pool: a folder with a list of work that several workers' folders draw from.
#pragma once

#include <filesystem>
#include <vector>

#include "work/settings.h"

namespace gpuowl::work {

// The pool's work files that lines are taken from; none without -pool, or when the pool is the work folder.
std::vector<std::filesystem::path> poolFiles(const WorkSettings& settings);

// Enters the work folder in the pool's list of workers, and says what of the pool this run leaves alone.
void joinPool(const WorkSettings& settings);

// The folders that have worked for the pool. One that is another machine's own may not exist here.
std::vector<std::filesystem::path> poolWorkers(const std::filesystem::path& pool);

}  // namespace gpuowl::work
