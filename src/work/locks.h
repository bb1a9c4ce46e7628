// Locks against other processes. Both kinds rest on a lock that the system drops when its holder dies, so a crash of
// ours never blocks a later start. On SMB such a lock keeps readers out too, so only its holder reads a locked file.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "base/os.h"

namespace gpuowl::work {

struct FolderInUse : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// One running copy to a work folder.
class FolderLock {
 public:
  // A visitor takes over the folder's work. It does not count as running there, and an owner waits for it to leave.
  enum class Role { owner, visitor };
  // Throws FolderInUse, or FileError unless the folder can be written.
  explicit FolderLock(const std::filesystem::path& folder, Role role = Role::owner);

  // Tells -status which work lines are being run.
  void showLinesInHand(std::string_view lines) const;
  // Nothing when no copy is running.
  static std::optional<std::string> linesInHand(const std::filesystem::path& folder);
  // Whether a copy has ever run there.
  static bool isWorkFolder(const std::filesystem::path& folder);

 private:
  os::File lock;
  std::optional<os::File> hand;
};

// The right to read and edit a file, as AutoPrimeNet takes it: by creating <file>.lck.
//
// AutoPrimeNet's .lck is empty and has no owner. Ours is a link to a hidden, marked guard file that we hold a system
// lock on. Whoever holds the guard and finds a marked .lck therefore knows that its owner died.
//
// Nothing shows whether AutoPrimeNet was killed, so its .lck is judged by its age. After half a minute we go on without
// it, which is safe for all but adding lines to a file that it may be about to replace. After an hour we remove it.
class FileLock {
 public:
  // If another program keeps it waiting, it says so and calls `onDelay`. Throws Stopped or FileError.
  explicit FileLock(const std::filesystem::path& file, const std::function<void()>& onDelay = {});
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  // False when another program's lock was passed by.
  [[nodiscard]] bool isExclusive() const { return exclusive; }

  // Throws FileError unless the lock could be taken once it is free.
  static void probe(const std::filesystem::path& file);
  // Removes the locks that a crash of ours left in the folder, as AutoPrimeNet would wait for them for ever.
  static void clearStale(const std::filesystem::path& folder);
  // Removes those of a client that is known to have ended.
  static void clearClients(const std::filesystem::path& folder);
  static std::filesystem::path pathFor(std::filesystem::path file) { return file += ".lck"; }

 private:
  bool tryTake();

  std::filesystem::path path;
  std::filesystem::path guardPath;
  std::shared_ptr<void> turn;  // among the threads of this process
  os::File guard;
  bool holdsGuard = false;
  bool exclusive = true;
};

}  // namespace gpuowl::work
