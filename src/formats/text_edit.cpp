#include "formats/text_edit.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/files.h"
#include "base/stop.h"
#include "base/text.h"

namespace gpuowl::inline formats {

namespace fs = std::filesystem;

namespace {

// The journal is this line, a line with the offset, and then the old bytes and as many new ones.
constexpr std::string_view JOURNAL_VERSION = "gpuowl edit 1\n";
constexpr std::string_view SHORTEST_FILLER = "#\t.";
constexpr std::chrono::seconds LONGEST_WRITE{2};
constexpr int MOST_TRIES_TO_SHORTEN = 3;

fs::path journalPath(const fs::path& path) { return hiddenBeside(path, ".edit"); }

void dropFiller(TextFile& lines) {
  lines.eraseIf([&](std::size_t index) {
    const std::string_view line = lines[index];
    return line.starts_with(SHORTEST_FILLER) &&
           line.find_first_not_of('.', SHORTEST_FILLER.size()) == std::string_view::npos;
  });
}

// With filler that makes up `size` bytes, or with the shortest if that is too long already.
std::string padded(const TextFile& lines, u64 size, void (TextFile::*add)(std::string_view)) {
  const auto with = [&](u64 moreDots) {
    TextFile copy = lines;
    (copy.*add)(std::string(SHORTEST_FILLER) + std::string(moreDots, '.'));
    return copy.bytes();
  };
  const u64 least = with(0).size();
  return with((std::max(size, least) - least) / lines.bytesPerAsciiCharacter());
}

// The write is finished only if the file holds a true mix of the two versions. Otherwise it never began, it ended, or
// someone has changed the file since.
void mendTornWrite(const fs::path& path, u64 maxBytes) {
  const auto journal = readFile(journalPath(path), 3 * maxBytes);
  if (!journal) { return; }
  const std::size_t headEnd = journal->find('\n', JOURNAL_VERSION.size());
  const auto offset = journal->starts_with(JOURNAL_VERSION) && headEnd != std::string::npos
                          ? toWhole(journal->substr(JOURNAL_VERSION.size(), headEnd - JOURNAL_VERSION.size()))
                          : std::nullopt;
  if (!offset) {
    throw InputError(fmt::format("{}: not an edit of version 1; delete it", pathText(journalPath(path))));
  }
  const std::string_view versions = std::string_view(*journal).substr(headEnd + 1);
  const std::string_view before = versions.substr(0, versions.size() / 2);
  const std::string_view after = versions.substr(before.size(), before.size());
  const std::string now = readPart(path, *offset, before.size());
  bool torn = now.size() == before.size() && now != before && now != after;
  for (std::size_t i = 0; torn && i < now.size(); ++i) { torn = now[i] == before[i] || now[i] == after[i]; }
  if (torn) { overwritePart(path, *offset, now, after); }
  removePath(journalPath(path));
}

// Both have one size. False when the file no longer holds `before`.
bool overwrite(const fs::path& path, std::string_view before, std::string_view after) {
  const std::size_t offset = std::ranges::mismatch(before, after).in1 - before.begin();
  if (offset == before.size()) { return true; }
  before.remove_prefix(offset);
  after.remove_prefix(offset);
  replaceFile(journalPath(path), fmt::format("{}{}\n{}{}", JOURNAL_VERSION, offset, before, after));
  const bool done = overwritePart(path, offset, before, after);
  removePath(journalPath(path));
  return done;
}

struct Edited {
  TextFile lines;
  bool overtaken;  // by a line that was appended behind the filler
};

// A program that writes through a buffer leaves half a line at the end for a moment.
bool isBeingWritten(const fs::path& path) {
  std::error_code ignored;
  const auto changed = fs::last_write_time(path, ignored);
  const auto now = fs::file_time_type::clock::now();
  return changed > now - LONGEST_WRITE && changed < now + LONGEST_WRITE && !stopRequested() && isKeptOpen(path);
}

Edited editOnce(const fs::path& path, u64 maxBytes, const std::function<void(TextFile&)>& edit) {
  for (;;) {
    const std::string before = readFile(path, maxBytes).value_or("");
    TextFile lines = TextFile::decode(path, before);
    const bool isMidLine = lines.lacksLastLineEnd();
    if (isMidLine && (isBeingWritten(path) || readFile(path, maxBytes) != before)) { continue; }
    if (before.find('\t') != std::string::npos) { dropFiller(lines); }  // the search spares most files the walk
    edit(lines);
    const std::string after = lines.bytes();
    if (after == before) { return {std::move(lines), false}; }

    // Half a line whose writer is slower than that must stay at the end.
    const bool fillerFirst = isMidLine && isKeptOpen(path);
    const std::string filled = after.size() == before.size()
                                   ? after
                                   : padded(lines, before.size(), fillerFirst ? &TextFile::prepend : &TextFile::append);
    if (filled.size() > before.size()) {
      if (filled.size() > maxBytes) {
        throw InputError(fmt::format("{}: would grow above the limit of {} bytes", pathText(path), maxBytes));
      }
      appendFile(path, padded(TextFile::decode(path, before), filled.size(), &TextFile::append).substr(before.size()));
    } else if (overwrite(path, before, filled)) {
      const bool hasFillerLast = filled != after && filled.starts_with(after);
      const bool overtaken =
          hasFillerLast && !shortenFile(path, filled.size(), after.size()) && fileSize(path) > filled.size();
      return {std::move(lines), overtaken};
    }
  }
}

}  // namespace

TextFile editTextFile(const fs::path& path, u64 maxBytes, const std::function<void(TextFile&)>& edit) {
  mendTornWrite(path, maxBytes);
  Edited edited = editOnce(path, maxBytes, edit);
  for (int tries = 1; edited.overtaken && tries < MOST_TRIES_TO_SHORTEN; ++tries) {
    edited = editOnce(path, maxBytes, [](TextFile&) {});
  }
  return std::move(edited.lines);
}

}  // namespace gpuowl::inline formats
