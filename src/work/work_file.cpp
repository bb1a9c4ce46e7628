#include "work/work_file.h"

#include <algorithm>
#include <unordered_set>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "formats/work_line.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

// A line that is there already came from a merge that was cut short. False when all were.
bool appendMissing(TextFile& lines, const TextFile& added) {
  const std::size_t sizeBefore = lines.size();
  std::unordered_set<std::string> present;
  for (std::size_t i = 0; i < sizeBefore; ++i) { present.emplace(lines[i]); }
  for (std::size_t i = 0; i < added.size(); ++i) {
    if (!present.contains(std::string(added[i]))) { lines.append(added[i]); }
  }
  return lines.size() > sizeBefore;
}

}  // namespace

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
  std::stable_partition(matches.begin(), matches.end(), [&](const Match& match) { return match.aid == task.aid; });
  return matches;
}

void WorkFile::save() const { replaceFile(path, text.bytes()); }

std::optional<std::string> mergeAddFile(const fs::path& file) {
  const fs::path addFile = fs::path(file).replace_extension(".add");
  if (!fileSize(addFile) && !fileSize(FileLock::pathFor(addFile))) { return {}; }
  WorkFile work(file);
  const FileLock addLock(addFile);
  const auto sizeBefore = fileSize(file);
  try {
    if (appendMissing(work.lines(), TextFile::read(addFile, MAX_WORK_FILE_BYTES))) {
      work.save();
      say("moved {} to the end of {}", pathText(addFile), pathText(file));
    }
  } catch (const std::runtime_error& error) {
    if (fileSize(file) != sizeBefore) { throw; }
    return fmt::format("{}; {} is kept", error.what(), pathText(addFile));
  }
  removePath(addFile);
  return {};
}

}  // namespace gpuowl::work
