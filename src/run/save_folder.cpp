#include "run/save_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"

namespace gpuowl::run {

namespace fs = std::filesystem;

namespace {

// What stands between "<p>-" and the extension in one of PRPLL's names; empty for any other name. Zeros are added
// to a name that a foreign file has taken.
std::string stemOf(const fs::path& path, const SaveId& id) {
  const std::string name = pathText(path.filename());
  const std::string prefix = fmt::format("{}-", id.modulus);
  const std::string suffix = fmt::format(".{}", extensionOf(id.kind));
  if (!name.starts_with(prefix) || !name.ends_with(suffix)) { return {}; }
  std::string stem = name.substr(prefix.size(), name.size() - prefix.size() - suffix.size());
  return stem.substr(0, stem.find('0')) == UNVERIFIED || isDigits(stem) ? stem : "";
}

void checkIdentity(const SaveHeader& header, const fs::path& path, const SaveId& id) {
  if (header.kind != id.kind || header.modulus != id.modulus) { throw InputError("it belongs to another task"); }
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
    const std::string name = fmt::format("{}{}{}.owl", id.modulus, age, id.kind == SaveKind::ll ? ".ll" : "");
    const fs::path path = saveFolder(settings, {SaveKind::prp, id.modulus}) / name;
    if (fileSize(path)) { paths.push_back(path); }
  }
  return paths;
}

}  // namespace

bool SaveEntry::isUnverified() const { return pathText(path.filename()).find(UNVERIFIED) != std::string::npos; }

fs::path saveFolder(const RunSettings& settings, const SaveId& id) {
  const SaveKind kind = id.kind == SaveKind::stage1 ? SaveKind::pm1 : id.kind;
  const std::string name =
      kind == SaveKind::prp ? id.modulus.key() : fmt::format("{}-{}", extensionOf(kind), id.modulus);
  fs::path plain = (settings.dir / name).lexically_normal();
  if (id.owner.empty()) { return plain; }

  fs::path own = fs::path(plain) += fmt::format("-{:08x}", crc32Of(id.owner));
  if (!listFolder(own).empty()) { return own; }
  // A folder of release 1 or of another program names no owner, and goes to the first that asks.
  const std::string owner = readPart(plain / OWNER_FILE, 0, 1 << 20);
  return owner.empty() || trimmed(owner) == id.owner ? plain : own;
}

Savefile readSavefile(const fs::path& path, const SaveId& id) {
  const u64 limit = maxSavefileBytes(id.modulus, id.kind);
  if (fileSize(path) > limit) { throw InputError(fmt::format("it is above the limit of {} bytes", limit)); }
  Savefile file = decodeSavefile(readPart(path, 0, limit));
  checkIdentity(file, path, id);
  return file;
}

std::vector<SaveEntry> listSavefiles(const RunSettings& settings, const SaveId& id) {
  return listSavefilesIn(saveFolder(settings, id), id, gpuowl6Files(settings, id));
}

std::vector<SaveEntry> listSavefilesIn(const fs::path& folder, const SaveId& id, std::vector<fs::path> more) {
  std::vector<SaveEntry> entries;
  for (fs::path& path : more) { entries.push_back({std::move(path)}); }
  for (fs::path& path : listFolder(folder)) {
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

}  // namespace gpuowl::run
