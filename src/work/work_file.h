// A work file, locked and read, for as long as it takes to search or edit it.
#pragma once

#include <filesystem>
#include <vector>

#include "formats/task.h"
#include "formats/text_file.h"
#include "work/locks.h"

namespace gpuowl::work {

inline constexpr u64 MAX_WORK_FILE_BYTES = u64{32} << 20;

class WorkFile {
 public:
  struct Match {
    std::size_t index;
    std::string aid;
  };

  explicit WorkFile(std::filesystem::path file);

  TextFile& lines() { return text; }
  // The lines that ask for this work; those with its AID come first.
  [[nodiscard]] std::vector<Match> find(const Task& task) const;
  void save() const;

 private:
  std::filesystem::path path;
  FileLock lock;
  TextFile text;
};

// Moves the lines of worktodo.add, if there is one, to the end of worktodo.txt; likewise for other names. Returns the
// cause of a failure that left both files as they were, which need not hold up other work.
std::optional<std::string> mergeAddFile(const std::filesystem::path& file);

}  // namespace gpuowl::work
