#include "run/saves.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"

namespace gpuowl::run {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view UNVERIFIED = "unverified";

// What stands between "<p>-" and the extension in one of PRPLL's names; empty for any other name.
std::string stemOf(const fs::path& path, SaveKind kind, u64 exponent) {
  const std::string name = pathText(path.filename());
  const std::string prefix = fmt::format("{}-", exponent);
  const std::string suffix = fmt::format(".{}", extensionOf(kind));
  if (!name.starts_with(prefix) || !name.ends_with(suffix)) { return {}; }
  std::string stem = name.substr(prefix.size(), name.size() - prefix.size() - suffix.size());
  return stem == UNVERIFIED || isDigits(stem) ? stem : "";
}

std::string stemAt(u64 iteration) { return fmt::format("{:09}", iteration); }

std::vector<fs::path> gpuowl6Files(const RunSettings& settings, SaveKind kind, u64 exponent) {
  if (kind != SaveKind::prp && kind != SaveKind::ll) { return {}; }
  std::vector<fs::path> paths;
  for (const char* age : {"", "-old"}) {
    const std::string name = fmt::format("{}{}{}.owl", exponent, age, kind == SaveKind::ll ? ".ll" : "");
    const fs::path path = saveFolder(settings, SaveKind::prp, exponent) / name;
    if (fileSize(path)) { paths.push_back(path); }
  }
  return paths;
}

SaveHeader readHeader(const fs::path& path, SaveKind kind, u64 exponent) {
  const SaveHeader header = decodeSaveHeader(readPart(path, 0, MAX_SAVE_HEADER_BYTES));
  if (header.kind != kind || header.exponent != exponent) { throw InputError("it belongs to another task"); }
  // Other programs' checksums leave out the header, so the name is the only witness of the iteration.
  const std::string stem = stemOf(path, kind, exponent);
  if (isDigits(stem) && toWhole(stem) != header.iteration) {
    throw InputError("its name and its header give different iterations");
  }
  return header;
}

void setAside(const fs::path& path, std::string_view reason) {
  const fs::path aside = fs::path(path) += ".bad";
  say("Warning: {}: {}; set aside as {}", pathText(path), reason, pathText(aside.filename()));
  renameFile(path, aside);
}

}  // namespace

fs::path saveFolder(const RunSettings& settings, SaveKind kind, u64 exponent) {
  if (kind == SaveKind::stage1) { kind = SaveKind::pm1; }
  const std::string name =
      kind == SaveKind::prp ? std::to_string(exponent) : fmt::format("{}-{}", extensionOf(kind), exponent);
  return (settings.dir / name).lexically_normal();
}

std::vector<SaveEntry> listSavefiles(const RunSettings& settings, SaveKind kind, u64 exponent) {
  std::vector<fs::path> paths = gpuowl6Files(settings, kind, exponent);
  for (const fs::path& path : listFolder(saveFolder(settings, kind, exponent))) {
    if (!stemOf(path, kind, exponent).empty()) { paths.push_back(path); }
  }
  std::vector<SaveEntry> entries;
  for (const fs::path& path : paths) {
    try {
      entries.push_back({path, readHeader(path, kind, exponent)});
    } catch (const InputError&) { entries.push_back({path, {}}); }
  }
  // Of two at one iteration the unverified file is the later, as it may be part of the way into the next block.
  std::ranges::stable_sort(entries, std::greater(), [&](const SaveEntry& entry) {
    return std::pair(entry.header ? entry.header->iteration : UINT64_MAX, stemOf(entry.path, kind, exponent));
  });
  return entries;
}

Saves::Saves(RunSettings runSettings, SaveKind saveKind, u64 exponent)
    : settings(std::move(runSettings)), kind(saveKind), p(exponent) {}

const Savefile* Saves::latest() {
  jobs.finish();
  if (!newest() && !settings.dir.empty()) { loadNewest(); }
  return newest() ? &newest()->file : nullptr;
}

void Saves::loadNewest() {
  for (const auto& [path, header] : listSavefiles(settings, kind, p)) {
    const bool isUnverified = path == pathOf(UNVERIFIED);
    if (isUnverified && unverifiedDropped) { continue; }
    try {
      readHeader(path, kind, p);
      const u64 limit = maxSavefileBytes(p);
      if (fileSize(path) > limit) { throw InputError(fmt::format("it is above the limit of {} bytes", limit)); }
      std::optional<State>& state = isUnverified ? unverified : verified;
      state = {decodeSavefile(readPart(path, 0, limit)), path};
      say("{} resumes from {}", p, pathText(path));
      return;
    } catch (const InputError& error) { setAside(path, error.what()); }
  }
}

void Saves::reject(std::string_view reason) {
  if (latest() == nullptr) { return; }
  if (!settings.dir.empty() && fileSize(newest()->path)) { setAside(newest()->path, reason); }
  newest().reset();
  unstored = false;
}

void Saves::dropUnverified() {
  jobs.finish();
  unverified.reset();
  unverifiedDropped = true;
}

void Saves::post(std::function<Savefile()> make, bool isVerified) {
  jobs.post([this, make = std::move(make), isVerified] {
    Savefile file = make();
    file.kind = kind;
    file.exponent = p;
    const fs::path path = pathOf(isVerified ? stemAt(file.iteration) : UNVERIFIED);
    unverified.reset();
    std::optional<State>& state = isVerified ? verified : unverified;
    state = {std::move(file), path};
    try {
      store();
    } catch (const FileError& error) {
      say("Warning: {}; the work goes on, and so do attempts to save it", error.what());
    }
  });
}

void Saves::flush() {
  jobs.finish();
  if (unstored && newest()) { store(); }
}

void Saves::store() {
  if (settings.dir.empty()) { return; }
  unstored = true;
  replaceFile(newest()->path, encodeSavefile(newest()->file));
  unstored = false;
  if (unverified) { return; }

  u64 kept = 0;
  for (const auto& [path, header] : listSavefiles(settings, kind, p)) {
    if (!header) { continue; }
    const bool abandoned = path == pathOf(UNVERIFIED) || header->iteration > verified->file.iteration;
    if (abandoned || (++kept > settings.savefilesKept && path != verified->path)) { removePath(path); }
  }
}

fs::path Saves::pathOf(std::string_view stem) const {
  return saveFolder(settings, kind, p) / fmt::format("{}-{}.{}", p, stem, extensionOf(kind));
}

}  // namespace gpuowl::run
