// A pool: a folder with a list of work that several workers' folders draw from.
//
// Each worker keeps a record there, .gpuowl.worker-<id>, with its host, its folder and the lines that it holds. Its own
// folder has the id in .gpuowl.id, as a path may name different folders on different machines.
#pragma once

#include <filesystem>
#include <vector>

#include "work/settings.h"

namespace gpuowl::work {

// The pool's work files that lines are taken from; none without -pool, or when the pool is the work folder.
std::vector<std::filesystem::path> poolFiles(const WorkSettings& settings);

// Gives the work folder a record in the pool, and says what of the pool this run leaves alone.
void joinPool(const WorkSettings& settings);
// The folder's record; empty when it is no worker of that pool.
std::filesystem::path recordOf(const std::filesystem::path& folder, const std::filesystem::path& pool);
// Brings that up to date, if there is one.
void showHeldLines(const std::filesystem::path& folder, const std::filesystem::path& pool);

struct PoolWorker {
  std::filesystem::path folder;
  bool isInReach = true;           // from this machine
  std::filesystem::path record{};  // this and the rest are empty for a worker of release 1 or 2
  std::string host{};
  std::vector<std::string> lines{};
};
// Those that have worked for the pool, and any of the `unlisted` folders that have worked for no other.
std::vector<PoolWorker> poolWorkers(const std::filesystem::path& pool,
                                    const std::vector<std::filesystem::path>& unlisted = {});
// Removes the record of a worker that has left no work and has not run for a day, so that workers which come back
// under new names do not pile up. Throws FolderInUse if it runs.
void forgetIfGone(const PoolWorker& worker);
// Whether a worker has a line for this assignment.
bool isHeldByWorker(const Task& task, const std::filesystem::path& pool);

}  // namespace gpuowl::work
