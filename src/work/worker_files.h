// The two sets of file names: GpuOwl's plain ones, and PRPLL's with a worker's number.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <vector>

#include "work/settings.h"

namespace gpuowl::work {

struct WorkerFiles {
  // Plain names without a number.
  explicit WorkerFiles(const std::filesystem::path& folder, std::optional<std::size_t> workerNumber = {});
  // In the work folder, where the plain work file may have another name.
  explicit WorkerFiles(const WorkSettings& settings, std::optional<std::size_t> workerNumber = {});
  // Numbered when there are several workers or worktodo-0.txt exists.
  static WorkerFiles of(std::size_t worker, std::size_t workers, const WorkSettings& settings);
  // Every set that has a work file, an .add file, a ticket or a log in the folder: the one of
  // noteWorkFile(), the plain one, and then by number.
  static std::vector<WorkerFiles> present(const std::filesystem::path& folder);
  static std::vector<WorkerFiles> present(const WorkSettings& settings);
  static std::optional<std::size_t> numberIn(const std::filesystem::path& file);

  std::optional<std::size_t> number;
  std::filesystem::path work;
  std::filesystem::path results;
  std::filesystem::path log;
};

// Writes down a plain work file's other name, for those who look into the folder without its settings.
void noteWorkFile(const WorkSettings& settings);

// That of -results, or else all in the work folder that results may have gone to, with any number of workers.
std::set<std::filesystem::path> resultsFiles(const WorkSettings& settings);

// Names the files that look like work files but are not read, such as the worktodo.txt.txt that Windows' editors make.
void mentionMisnamedWorkFiles(const std::filesystem::path& folder, std::vector<WorkerFiles> sets);

}  // namespace gpuowl::work
