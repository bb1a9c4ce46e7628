// One task's folder of savefiles: finding the newest good one, and writing new ones off the device's critical path.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "formats/savefile.h"
#include "run/background.h"
#include "run/settings.h"

namespace gpuowl::run {

// <p>/ for PRP, otherwise ll-<p>/, cert-<p>/ and so on.
std::filesystem::path saveFolder(const RunSettings& settings, SaveKind kind, u64 exponent);

struct SaveEntry {
  std::filesystem::path path;
  std::optional<SaveHeader> header;  // nothing when it is unreadable or another task's
};

// Ours and other programs', by falling iteration after the unreadable ones. Reads only header lines.
std::vector<SaveEntry> listSavefiles(const RunSettings& settings, SaveKind kind, u64 exponent);

class Saves {
 public:
  // With an empty `settings.dir` nothing is read or written, and the state lives in memory alone.
  Saves(RunSettings runSettings, SaveKind saveKind, u64 exponent);

  [[nodiscard]] u64 exponent() const { return p; }

  // The state to go on from: the one written last, or else the newest on disk; null when there is none. Damaged files
  // are named and set aside. Valid until the next call of any other member.
  const Savefile* latest();
  // Sets that state's file aside, with `reason` in the log, so that latest() gives the one before.
  void reject(std::string_view reason);
  // Passes over any unverified state, so that latest() gives a verified one.
  void dropUnverified();

  // Calls `make` (the place to call a Snapshot) and writes the file, both in the background, then removes the oldest
  // files and any with a higher iteration. A failure to write is only a warning, as the next save may succeed.
  void write(std::function<Savefile()> make) { post(std::move(make), true); }
  // Likewise for PRPLL's single <p>-unverified file, which replaces no verified one.
  void writeUnverified(std::function<Savefile()> make) { post(std::move(make), false); }
  // Before a run ends: waits for all writes, and throws FileError when the last state still cannot be stored.
  void flush();

  // Jobs posted here are done before any later save is written.
  Background& background() { return jobs; }

 private:
  struct State {
    Savefile file;
    std::filesystem::path path;
  };

  void post(std::function<Savefile()> make, bool isVerified);
  void store();
  void loadNewest();
  std::optional<State>& newest() { return unverified ? unverified : verified; }
  [[nodiscard]] std::filesystem::path pathOf(std::string_view stem) const;

  RunSettings settings;
  SaveKind kind;
  u64 p;
  std::optional<State> verified;
  std::optional<State> unverified;  // later than `verified`
  bool unverifiedDropped = false;
  bool unstored = false;  // the newest state is in memory only
  Background jobs;        // last, so that it ends before what its jobs use
};

}  // namespace gpuowl::run
