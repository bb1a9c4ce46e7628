// Where a piece of work keeps its savefiles, and which of them are there. Nothing here changes the disk.
//
// A folder belongs to one computation. All PRP tests of an exponent square 3, whatever their factors and residue type,
// and all its LL tests are one sequence, so <p>/ and ll-<p>/ need no more than their names. Other work names its
// `owner`: what sets it apart from other work of that kind and exponent. The first gets cert-<p>/ or pm1-<p>/, and
// writes that down there; any other gets a folder whose name ends in a checksum of its owner.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "formats/savefile.h"
#include "run/settings.h"

namespace gpuowl::run {

struct SaveId {
  SaveKind kind = SaveKind::prp;
  Modulus modulus{};
  std::string owner{};  // one line
};

constexpr std::string_view OWNER_FILE = "owner.txt";
constexpr std::string_view EXPORT_MARK = "exported";   // see factor/export.h
constexpr std::string_view UNVERIFIED = "unverified";  // in a savefile's name, in place of the iteration

std::filesystem::path saveFolder(const RunSettings& settings, const SaveId& id);

// Throws InputError with the cause alone.
Savefile readSavefile(const std::filesystem::path& path, const SaveId& id);

struct SaveEntry {
  std::filesystem::path path;
  std::optional<SaveHeader> header{};  // nothing when it is damaged, foreign or of another number
  bool foreign = false;                // sound, for all we know, but not for us to read or remove

  [[nodiscard]] bool isUnverified() const;
};

// Ours and other programs', by falling iteration after those without a header. Reads only header lines.
std::vector<SaveEntry> listSavefiles(const RunSettings& settings, const SaveId& id);
// Likewise in any folder, and among `more` files with other names.
std::vector<SaveEntry> listSavefilesIn(const std::filesystem::path& folder, const SaveId& id,
                                       std::vector<std::filesystem::path> more = {});

}  // namespace gpuowl::run
