#include "factor/export.h"

#include <algorithm>
#include <mutex>

#include "base/files.h"
#include "base/text.h"
#include "run/saves.h"

namespace gpuowl::factor {

void exportLines(const std::string& lines, const run::SaveId& work, const run::RunSettings& settings) {
  static std::mutex turn;  // so that no other worker's lines come between a mark and ours
  const std::scoped_lock lock(turn);
  const std::filesystem::path& file = settings.exportFile;
  const std::filesystem::path mark = run::saveFolder(settings, work) / run::EXPORT_MARK;
  const u64 size = fileSize(file).value_or(0);
  std::string text = lines + '\n';

  if (const std::optional<u64> start = toWhole(readPart(mark, 0, 20)); start && *start < size) {
    const std::string there = readPart(file, *start, text.size());
    if (text.starts_with(there)) { return appendFile(file, text.substr(there.size())); }
    const std::size_t same = std::ranges::mismatch(there, text).in1 - there.begin();
    text.erase(0, text.substr(0, same).rfind('\n') + 1);
  }
  const bool isInMidLine = size > 0 && readPart(file, size - 1, 1) != "\n";
  run::claimSaveFolder(settings, work);
  replaceFile(mark, std::to_string(size + (isInMidLine ? 1 : 0)));
  appendFile(file, isInMidLine ? '\n' + text : text);
}

}  // namespace gpuowl::factor
