// One run's savefiles: finding the newest good one, and writing new ones off the device's critical path.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "run/background.h"
#include "run/save_folder.h"

namespace gpuowl::run {

class Saves {
 public:
  // With an empty `settings.dir` nothing is read or written, and the state lives in memory alone.
  Saves(RunSettings runSettings, SaveId saveId);

  [[nodiscard]] Modulus modulus() const { return id.modulus; }

  // The state to go on from: the one written last, or else the newest on disk; null when there is none. Damaged files
  // are named and set aside, and foreign ones only named. Valid until the next call of any other member.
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
  void setAside(const std::filesystem::path& path, std::string_view reason);
  std::optional<State>& newest() { return unverified ? unverified : verified; }
  [[nodiscard]] std::filesystem::path pathOf(std::string stem) const;

  RunSettings settings;
  SaveId id;
  std::filesystem::path folder;
  std::optional<State> verified;
  std::optional<State> unverified;  // later than `verified`
  std::set<std::filesystem::path> foreign;
  bool unverifiedDropped = false;
  bool lostFiles = false;  // since the last state was found
  bool unstored = false;   // the newest state is in memory only
  Background jobs;         // last, so that it ends before what its jobs use
};

// Makes the folder and writes its owner down, unless that is done.
void claimSaveFolder(const RunSettings& settings, const SaveId& id);
// Foreign ones stay.
void removeSavefiles(const RunSettings& settings, const SaveId& id);
// Once the work is over: removes files that were set aside or half written and the export's mark, and then the
// folder if nothing else is left.
void tidySaveFolder(const RunSettings& settings, const SaveId& id);

}  // namespace gpuowl::run
