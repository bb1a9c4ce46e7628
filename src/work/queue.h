// Which line a worker runs next: Cert work first, then in the file's order, then from the pools.
#pragma once

#include <deque>
#include <filesystem>
#include <set>
#include <unordered_set>

#include "formats/task.h"
#include "formats/text_file.h"
#include "work/claims.h"
#include "work/settings.h"

namespace gpuowl::work {

struct WorkItem {
  Task task;
  std::string line;
  std::filesystem::path file;  // empty for a task given by a flag
  std::size_t index = 0;       // of the line, when it was read
  Claim claim = {};
};

// The tasks of a work file in the order of running. `onBadLine` gets the index and the cause for each other work line.
std::deque<WorkItem> queueOf(const std::filesystem::path& file, const TextFile& lines, bool smallestFirst,
                             const std::function<void(std::size_t, std::string_view)>& onBadLine);

class WorkQueue {
 public:
  WorkQueue(const WorkSettings& workSettings, std::vector<std::filesystem::path> poolFiles, Claims& processClaims)
      : settings(workSettings), pools(std::move(poolFiles)), claims(processClaims) {}

  std::optional<WorkItem> next(const std::filesystem::path& file);
  // Names a line that turned out not to run, and passes over it from now on.
  void refuse(const WorkItem& item, std::string_view cause);

  // After next() found nothing: whether it passed over a line that must wait for its exponent, or that cannot run.
  [[nodiscard]] bool sawBusyLine() const { return !awaited.empty(); }
  [[nodiscard]] bool sawBadLine() const { return badLine; }

 private:
  void scan(const std::filesystem::path& file);
  void merge(const std::filesystem::path& file);
  std::optional<WorkItem> claimCandidate();
  bool refill(const std::filesystem::path& file);
  std::deque<WorkItem> read(const std::filesystem::path& file, const TextFile& lines);
  bool canRun(const WorkItem& item);
  void complain(const std::filesystem::path& file, std::size_t index, std::string_view line, std::string_view cause);

  const WorkSettings& settings;
  std::vector<std::filesystem::path> pools;
  Claims& claims;

  std::deque<WorkItem> candidates;
  bool justRefused = false;  // then the candidates are still fresh, so many refusals cost one reading
  std::unordered_set<std::string> refused;
  u64 smallestRefused = UINT64_MAX;  // what this worker cannot run should stay in the pool for others
  std::set<std::string, std::less<>> named;
  std::set<u64> awaited;  // exponents of our lines that another task holds
  bool badLine = false;
};

}  // namespace gpuowl::work
