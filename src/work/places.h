// The places that a run will write to. They are tried before any work, so that no test ends with nowhere to put its
// result.
#pragma once

#include <filesystem>

#include "work/settings.h"

namespace gpuowl::work {

// Throws InputError or FileError, and leaves no file behind.
void checkPlaces(const WorkSettings& settings, std::size_t workers);

// Throws InputError when something is in the way of the task's savefiles.
void checkSavePlaces(const Task& task, const run::RunSettings& settings);

// Whether the path is, or leads to, a work file, results file, log, setting, receipt or lock of the folder or its pool,
// whether that exists yet or not.
bool isWorkersFile(const WorkSettings& settings, const std::filesystem::path& path);

}  // namespace gpuowl::work
