#include "run/saves.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"

namespace gpuowl::run {

namespace fs = std::filesystem;

Saves::Saves(RunSettings runSettings, SaveId saveId)
    : settings(std::move(runSettings)),
      id(std::move(saveId)),
      folder(settings.dir.empty() ? fs::path() : saveFolder(settings, id)) {}

const Savefile* Saves::latest() {
  jobs.finish();
  if (!newest() && !settings.dir.empty()) { loadNewest(); }
  return newest() ? &newest()->file : nullptr;
}

void Saves::loadNewest() {
  const bool lostEarlier = std::exchange(lostFiles, false);
  for (const SaveEntry& entry : listSavefiles(settings, id)) {
    if ((entry.isUnverified() && unverifiedDropped) || foreign.contains(entry.path)) { continue; }
    try {
      Savefile file = readSavefile(entry.path, id);
      (entry.isUnverified() ? unverified : verified) = State{std::move(file), entry.path};
      lostFiles = false;
      return say("{} resumes from {}", id.modulus, pathText(entry.path));
    } catch (const ForeignSavefile& error) {
      say("note: {}: {}; it is left alone", pathText(entry.path), error.what());
      foreign.insert(entry.path);
      lostFiles = true;
    } catch (const InputError& error) { setAside(entry.path, error.what()); }
  }
  if (std::exchange(lostFiles, false) || lostEarlier) {
    say("Warning: {} has no savefile left to go on from, and starts from 0", id.modulus);
  }
}

void Saves::setAside(const fs::path& path, std::string_view reason) {
  const fs::path aside = fs::path(path) += ".bad";
  say("Warning: {}: {}; set aside as {}", pathText(path), reason, pathText(aside.filename()));
  renameFile(path, aside);
  lostFiles = true;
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
    file.kind = id.kind;
    file.modulus = id.modulus;
    const fs::path path = pathOf(isVerified ? fmt::format("{:09}", file.iteration) : std::string(UNVERIFIED));
    unverified.reset();
    (isVerified ? verified : unverified) = State{std::move(file), path};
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
  claimSaveFolder(settings, id);
  replaceFile(newest()->path, [this](const Sink& put) { putSavefile(put, newest()->file); });
  unstored = false;
  if (unverified) { return; }

  u64 kept = 0;
  for (const SaveEntry& entry : listSavefiles(settings, id)) {
    if (!entry.header || foreign.contains(entry.path)) { continue; }
    const bool abandoned = entry.isUnverified() || entry.header->iteration > verified->file.iteration;
    if (abandoned || (++kept > settings.savefilesKept && entry.path != verified->path)) { removePath(entry.path); }
  }
}

fs::path Saves::pathOf(std::string stem) const {
  const auto path = [&] { return folder / fmt::format("{}-{}.{}", id.modulus, stem, extensionOf(id.kind)); };
  // One more zero keeps a foreign file of the same name from being overwritten.
  while (foreign.contains(path())) { stem.insert(stem.starts_with(UNVERIFIED) ? stem.size() : 0, "0"); }
  return path();
}

void claimSaveFolder(const RunSettings& settings, const SaveId& id) {
  if (id.owner.empty()) { return; }
  const fs::path file = saveFolder(settings, id) / OWNER_FILE;
  if (fileSize(file).value_or(0) == 0) { replaceFile(file, id.owner + '\n'); }
}

void removeSavefiles(const RunSettings& settings, const SaveId& id) {
  for (const SaveEntry& entry : listSavefiles(settings, id)) {
    if (!entry.foreign) { removePath(entry.path); }
  }
}

void tidySaveFolder(const RunSettings& settings, const SaveId& id) {
  const fs::path folder = saveFolder(settings, id);
  for (const fs::path& path : listFolder(folder)) {
    if (path.extension() == ".bad" || path.extension() == ".new" || path.filename() == EXPORT_MARK) {
      removePath(path);
    }
  }
  if (std::ranges::all_of(listFolder(folder), [](const fs::path& path) { return path.filename() == OWNER_FILE; })) {
    removePath(folder);
  }
}

}  // namespace gpuowl::run
