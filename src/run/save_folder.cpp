#include "run/save_folder.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"

namespace gpuowl::run {

namespace fs = std::filesystem;

namespace {

// What stands between "<p>-" and the extension in one of PRPLL's names; empty for any other name.
std::string stemOf(const fs::path& path, const SaveId& id) {
  const std::string name = pathText(path.filename());
  const std::string prefix = fmt::format("{}-", id.exponent);
  const std::string suffix = fmt::format(".{}", extensionOf(id.kind));
  if (!name.starts_with(prefix) || !name.ends_with(suffix)) { return {}; }
  std::string stem = name.substr(prefix.size(), name.size() - prefix.size() - suffix.size());
  return stem == UNVERIFIED || isDigits(stem) ? stem : "";
}

void checkIdentity(const SaveHeader& header, const fs::path& path, const SaveId& id) {
  if (header.kind != id.kind || header.exponent != id.exponent) { throw InputError("it belongs to another task"); }
  // Other programs' checksums leave out the header, so the name is the only witness of the iteration.
  const std::string stem = stemOf(path, id);
  if (isDigits(stem) && toWhole(stem) != header.iteration) {
    throw InputError("its name and its header give different iterations");
  }
}

std::vector<fs::path> gpuowl6Files(const RunSettings& settings, const SaveId& id) {
  if (id.kind != SaveKind::prp && id.kind != SaveKind::ll) { return {}; }
  std::vector<fs::path> paths;
  for (const char* age : {"", "-old"}) {
    const std::string name = fmt::format("{}{}{}.owl", id.exponent, age, id.kind == SaveKind::ll ? ".ll" : "");
    const fs::path path = saveFolder(settings, {SaveKind::prp, id.exponent}) / name;
    if (fileSize(path)) { paths.push_back(path); }
  }
  return paths;
}

// What follows the first letter in Prime95's names. From 10 to 80 million a letter stands for the millions, and it
// moves one place to the right with each run through the alphabet.
std::string prime95Digits(u64 exponent) {
  if (exponent < 10'000'000 || exponent >= 80'000'000) { return fmt::format("{:07}", exponent); }
  const u64 millions = exponent / 1'000'000;
  const u64 place = millions < 35 ? 0 : millions < 61 ? 1 : 2;
  return fmt::format("{:06}", exponent % 1'000'000)
      .insert(place, 1, static_cast<char>('A' + millions - 10 - 25 * place));
}

// The names that other programs give to this work's savefiles, directly in their folder.
std::map<std::string, std::string_view> otherProgramsFiles(const SaveId& id) {
  const std::string p = std::to_string(id.exponent);
  const char letter = id.kind == SaveKind::pm1 ? 'm' : id.kind == SaveKind::cert ? 'c' : 'p';
  std::map<std::string, std::string_view> programs;
  if (letter == 'p') {
    programs = {{'p' + p, "Prime95 or Mlucas"}, {'q' + p, "Mlucas"}, {"m_" + p + ".ckpt", "PrMers"}};
  }
  if (id.kind == SaveKind::ll) { programs.insert({{'c' + p, "CUDALucas"}, {p + ".ll", "an early GpuOwl"}}); }
  if (id.kind == SaveKind::prp) { programs.insert({p + ".owl", "an early GpuOwl"}); }
  for (const std::string& name : {letter + p, letter + prime95Digits(id.exponent)}) {
    programs.insert({{name, "Prime95"}, {name + ".bu", "Prime95"}});
  }
  return programs;
}

void mention(const fs::path& path, std::string_view program) {
  say("note: {} looks like a savefile of {}, which cannot be resumed here; it is left alone",
      pathText(path.lexically_normal()), program);
}

}  // namespace

fs::path saveFolder(const RunSettings& settings, const SaveId& id) {
  const SaveKind kind = id.kind == SaveKind::stage1 ? SaveKind::pm1 : id.kind;
  const std::string name =
      kind == SaveKind::prp ? std::to_string(id.exponent) : fmt::format("{}-{}", extensionOf(kind), id.exponent);
  fs::path plain = (settings.dir / name).lexically_normal();
  if (id.owner.empty()) { return plain; }

  fs::path own = fs::path(plain) += fmt::format("-{:08x}", crc32Of(id.owner));
  if (!listFolder(own).empty()) { return own; }
  // A folder of release 1 or of another program names no owner, and goes to the first that asks.
  const std::string owner = readPart(plain / OWNER_FILE, 0, 1 << 20);
  return owner.empty() || trimmed(owner) == id.owner ? plain : own;
}

Savefile readSavefile(const fs::path& path, const SaveId& id) {
  const u64 limit = maxSavefileBytes(id.exponent);
  if (fileSize(path) > limit) { throw InputError(fmt::format("it is above the limit of {} bytes", limit)); }
  Savefile file = decodeSavefile(readPart(path, 0, limit));
  checkIdentity(file, path, id);
  return file;
}

std::vector<SaveEntry> listSavefiles(const RunSettings& settings, const SaveId& id) {
  std::vector<SaveEntry> entries;
  for (fs::path& path : gpuowl6Files(settings, id)) { entries.push_back({std::move(path)}); }
  for (fs::path& path : listFolder(saveFolder(settings, id))) {
    if (!stemOf(path, id).empty()) { entries.push_back({std::move(path)}); }
  }
  for (SaveEntry& entry : entries) {
    try {
      const SaveHeader header = decodeSaveHeader(readPart(entry.path, 0, MAX_SAVE_HEADER_BYTES));
      checkIdentity(header, entry.path, id);
      entry.header = header;
    } catch (const ForeignSavefile&) { entry.foreign = true; } catch (const InputError&) {
      // Whoever wants to resume from it says why it cannot.
    }
  }
  // Of two at one iteration the unverified file is the later, as it may be part of the way into the next block.
  std::ranges::stable_sort(entries, std::greater(), [&](const SaveEntry& entry) {
    return std::pair(entry.header ? entry.header->iteration : UINT64_MAX, stemOf(entry.path, id));
  });
  return entries;
}

void mentionOtherSavefiles(const RunSettings& settings, const SaveId& id) {
  const std::string p = std::to_string(id.exponent);
  for (const auto& [name, program] : otherProgramsFiles(id)) {
    if (fileSize(settings.dir / name)) { mention(settings.dir / name, program); }
  }

  const fs::path folder = saveFolder(settings, {id.kind, id.exponent});
  if (id.kind == SaveKind::pm1) {
    for (const fs::path& path : listFolder(settings.dir / p)) {
      const std::string name = pathText(path.filename());
      if (name.find(".p1") != std::string::npos || name.find(".p2") != std::string::npos) { mention(path, "GpuOwl"); }
    }
  }
  constexpr int PRPLL_WORKERS = 4;
  for (int worker = 0; worker < PRPLL_WORKERS; ++worker) {
    const fs::path theirs = (settings.dir / fmt::format("worker-{}", worker) / folder.filename()).lexically_normal();
    if (listFolder(theirs).empty()) { continue; }
    say("note: {} holds savefiles of an earlier PRPLL; to go on from them, stop and move that folder to {}",
        pathText(theirs), pathText(folder));
  }
}

}  // namespace gpuowl::run
