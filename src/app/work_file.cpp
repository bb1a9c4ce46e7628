#include "app/work_file.h"

#include <algorithm>
#include <unordered_set>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "formats/work_line.h"

namespace fs = std::filesystem;

WorkFile::WorkFile(fs::path file)
    : path(std::move(file)), lock(path), text(TextFile::read(path, MAX_WORK_FILE_BYTES)) {}

std::vector<WorkFile::Match> WorkFile::find(const Task& task) const {
  const std::string exponent = std::to_string(task.exponent);
  std::vector<Match> matches;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i].find(exponent) == std::string_view::npos) { continue; }
    try {
      if (const auto other = parseWorkLine(text[i]); other && sameWork(*other, task)) {
        matches.push_back({i, other->aid});
      }
    } catch (const InputError&) {}  // the queue names such lines
  }
  std::ranges::stable_partition(matches, [&](const Match& match) { return match.aid == task.aid; });
  return matches;
}

void WorkFile::save() const { replaceFile(path, text.bytes()); }

void mergeAddFile(const fs::path& file) {
  const fs::path addFile = fs::path(file).replace_extension(".add");
  if (!fileSize(addFile) && !fileSize(FileLock::pathFor(addFile))) { return; }
  WorkFile work(file);
  const FileLock addLock(addFile);
  const TextFile added = TextFile::read(addFile, MAX_WORK_FILE_BYTES);

  // A line that is there already came from a merge that was cut short before the removal below.
  std::unordered_set<std::string> present;
  for (std::size_t i = 0; i < work.lines().size(); ++i) { present.emplace(work.lines()[i]); }
  for (std::size_t i = 0; i < added.size(); ++i) {
    if (!present.contains(std::string(added[i]))) { work.lines().append(added[i]); }
  }
  if (added.size() > 0) {
    work.save();
    say("moved {} to the end of {}", pathText(addFile), pathText(file));
  }
  removePath(addFile);
}
