// A work file, locked against AutoPrimeNet and other workers for as long as it takes to search or edit it.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "formats/task.h"
#include "formats/text_file.h"
#include "work/locks.h"

namespace gpuowl::work {

inline constexpr u64 MAX_WORK_FILE_BYTES = u64{32} << 20;

class WorkFile {
 public:
  explicit WorkFile(std::filesystem::path file, const std::function<void()>& onDelay = {});

  [[nodiscard]] const std::filesystem::path& path() const { return location; }
  // Also tidies up after an edit that was cut short, and drops each doneMark() whose receipt is gone.
  TextFile read() const;  // NOLINT(modernize-use-nodiscard)
  // As editTextFile(): others may have appended lines since read(), lock or no lock.
  void edit(const std::function<void(TextFile&)>& change) const;

 private:
  std::filesystem::path location;
  FileLock lock;
  std::optional<FileLock> targetLock;  // of a symbolic link: others know the file by that name
};

// Whether it is worth taking the file's lock, which an idle worker would otherwise do for ever.
bool mayHoldWork(const std::filesystem::path& file);

struct WorkItem {
  Task task;
  std::string line;
  std::filesystem::path file;  // empty for a task given by a flag
  std::size_t index = 0;       // of the line, when it was read
};

// The tasks in the file's order. `onBadLine` gets the index and the cause for each other work line.
std::vector<WorkItem> itemsOf(const std::filesystem::path& file, const TextFile& lines,
                              const std::function<void(std::size_t, std::string_view)>& onBadLine);

// Those of the copy that runs in the folder. Nothing when none does.
std::optional<std::vector<Task>> tasksInHand(const std::filesystem::path& folder);

struct Match {
  std::size_t index;
  std::string aid;
};

// The lines that ask for the same work as `line`. Those that are equal to it come first, and then those with its AID.
std::vector<Match> findWork(const TextFile& lines, std::string_view line);

// The receipt of a result that is being recorded, and the comment that stands for its work line until that is done.
std::filesystem::path receiptPath(const std::filesystem::path& folder, u64 exponent);
std::string doneMark(u64 exponent);

}  // namespace gpuowl::work
