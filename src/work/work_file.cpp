#include "work/work_file.h"

#include <algorithm>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/text_edit.h"
#include "formats/work_line.h"
#include "work/add_file.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view DONE = "#gpuowl done ";

}  // namespace

WorkFile::WorkFile(fs::path file, const std::function<void()>& onDelay)
    : location(std::move(file)), lock(location, onDelay) {
  const fs::path target = linkTarget(location);
  try {
    if (target != location) { targetLock.emplace(target, onDelay); }
  } catch (const FileError&) {}  // a folder that cannot be written has no locks to heed
}

TextFile WorkFile::read() const {
  return editTextFile(location, MAX_WORK_FILE_BYTES, [&](TextFile& lines) {
    std::vector<std::size_t> marks = lines.linesWith(DONE);
    std::ranges::reverse(marks);
    for (const std::size_t index : marks) {
      const auto exponent = lines[index].starts_with(DONE) ? toWhole(lines[index].substr(DONE.size())) : std::nullopt;
      if (exponent && !fileSize(receiptPath(location.parent_path(), *exponent))) { lines.erase(index); }
    }
  });
}

void WorkFile::edit(const std::function<void(TextFile&)>& change) const {
  editTextFile(location, MAX_WORK_FILE_BYTES, change);
}

// A lock that a crash left must be taken to be cleared.
bool mayHoldWork(const fs::path& file) {
  return fileSize(file).value_or(0) > 0 || fileSize(FileLock::pathFor(file)) || hasAddFile(file);
}

std::vector<WorkItem> itemsOf(const fs::path& file, const TextFile& lines,
                              const std::function<void(std::size_t, std::string_view)>& onBadLine) {
  std::vector<WorkItem> items;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    try {
      if (auto task = parseWorkLine(lines[i])) { items.push_back({std::move(*task), std::string(lines[i]), file, i}); }
    } catch (const InputError& error) { onBadLine(i, error.what()); }
  }
  return items;
}

std::optional<std::vector<Task>> tasksInHand(const fs::path& folder) {
  const auto lines = FolderLock::linesInHand(folder);
  if (!lines) { return {}; }
  std::vector<Task> tasks;
  for (const WorkItem& item : itemsOf({}, TextFile(*lines), [](auto...) {})) { tasks.push_back(item.task); }
  return tasks;
}

std::vector<Match> findWork(const TextFile& lines, std::string_view line) {
  const Task task = parseWorkLine(line).value();
  std::vector<Match> equal;
  std::vector<Match> others;
  for (const std::size_t index : lines.linesWith(std::to_string(task.exponent))) {
    try {
      if (lines[index] == line) {
        equal.push_back({index, task.aid});
      } else if (const auto other = parseWorkLine(lines[index]); other && sameWork(*other, task)) {
        others.push_back({index, other->aid});
      }
    } catch (const InputError&) {}  // the queue names such lines
  }
  std::stable_partition(others.begin(), others.end(), [&](const Match& match) { return match.aid == task.aid; });
  equal.insert(equal.end(), others.begin(), others.end());
  return equal;
}

fs::path receiptPath(const fs::path& folder, u64 exponent) {
  return within(folder, fmt::format("pending-{}.txt", exponent));
}

std::string doneMark(u64 exponent) { return fmt::format("{}{}", DONE, exponent); }

}  // namespace gpuowl::work
