#include "work/locks.h"

#include <map>
#include <mutex>
#include <semaphore>
#include <system_error>
#include <utility>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/stop.h"

namespace gpuowl::work {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

namespace {

constexpr std::string_view FOLDER_LOCK = ".gpuowl.lock";
constexpr std::string_view LINES_IN_HAND = ".gpuowl.lines";
constexpr std::string_view VISITOR = "# a visitor\n";  // in place of the lines in hand
constexpr std::string_view OUR_MARK = "gpuowl lock 1\n";

constexpr auto PASS_BY_AGE = 30s, REMOVE_AGE = std::chrono::seconds(1h);
constexpr auto WATCH_BEFORE_REMOVING = 5s;  // a shared disk's clock may be far behind ours

auto locking(const fs::path& path, const auto& action) {
  try {
    return action();
  } catch (const std::system_error& error) {
    throw FileError(fmt::format("{}: cannot write and lock: {}", pathText(path), error.code().message()));
  }
}

os::File openLock(const fs::path& path) {
  return locking(path, [&] { return os::File(path, os::File::Mode::append); });
}

bool tryLock(const os::File& file, const fs::path& path) {
  return locking(path, [&] { return file.tryLock(); });
}

fs::path guardOf(const fs::path& file) { return hiddenBeside(file, ".guard"); }

// By its size alone: on Windows, a .lck that we had open could not be removed by its owner.
bool isMarked(const fs::path& path) { return fileSize(path) == OUR_MARK.size(); }

// Workers that start together all want the same file for a few milliseconds. They queue here, where polling would
// let one of them through for each pause. After a longer wait a thread polls without its turn, and gets null.
std::shared_ptr<void> awaitTurn(const fs::path& file) {
  static std::mutex mutex;
  static std::map<fs::path, std::binary_semaphore> turns;
  std::unique_lock lock(mutex);
  std::binary_semaphore& turn = turns.try_emplace(file, 1).first->second;
  lock.unlock();
  if (!turn.try_acquire_for(250ms)) { return {}; }
  return {&turn, [](std::binary_semaphore* taken) { taken->release(); }};
}

}  // namespace

FolderLock::FolderLock(const fs::path& folder, Role role) : lock(openLock(within(folder, FOLDER_LOCK))) {
  const fs::path handPath = within(folder, LINES_IN_HAND);
  // A copy that was just killed keeps the lock while its driver shuts down, and -status takes it for an instant.
  for (Backoff backoff(50ms); !tryLock(lock, within(folder, FOLDER_LOCK));) {
    if (role == Role::owner && readPart(handPath, 0, VISITOR.size()) == VISITOR) { backoff = Backoff(50ms); }
    if (backoff.waited() > 1s || !backoff.pause()) {
      throw FolderInUse(fmt::format("another gpuowl is running in {}; give this one its own -dir, or use -workers",
                                    pathText(fs::canonical(folder))));
    }
  }
  locking(handPath, [&] { hand.emplace(handPath, os::File::Mode::replace); });
  if (role == Role::visitor) { showLinesInHand(VISITOR); }
  probeFolder(folder);  // the lock may be left from a time when the folder could still be written
}

void FolderLock::showLinesInHand(std::string_view lines) const {
  try {
    hand->writeAt(0, lines);  // first, so that a line that stays in hand is never missing
    hand->truncate(lines.size());
  } catch (const std::system_error&) {}  // only -status is the poorer for it
}

std::optional<std::string> FolderLock::linesInHand(const fs::path& folder) {
  const fs::path path = within(folder, FOLDER_LOCK);
  const auto isFree = [&] { return os::File(path, os::File::Mode::read).tryLock(); };
  if (!fileSize(path) || locking(path, isFree)) { return {}; }
  const std::string lines = readPart(within(folder, LINES_IN_HAND), 0, 1 << 20);
  return lines != VISITOR ? std::optional(lines) : std::nullopt;
}

bool FolderLock::isWorkFolder(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / FOLDER_LOCK, ignored);
}

FileLock::FileLock(const fs::path& file, const std::function<void()>& onDelay)
    : path(pathFor(file)), guardPath(guardOf(file)), turn(awaitTurn(file)), guard(openLock(guardPath)) {
  bool told = false;
  for (Backoff backoff(50ms); !tryTake();) {
    // While we hold the guard, the lock is another program's.
    const auto age = holdsGuard ? std::max<std::chrono::milliseconds>(ageOf(path), backoff.waited()) : 0s;
    if (age >= REMOVE_AGE && backoff.waited() >= WATCH_BEFORE_REMOVING) {
      say("removing {}, which a program that was killed must have left", pathText(path));
      removePath(path);
    } else if (age >= PASS_BY_AGE && age < REMOVE_AGE) {
      exclusive = false;
      return;
    } else if (backoff.waited() > 250ms && !isMarked(path) && fileSize(path) && !std::exchange(told, true)) {
      say("waiting for another program to release {}, for half a minute at most", pathText(path));
      if (onDelay) { onDelay(); }
    }
    if (!backoff.pause()) { throw Stopped(); }
  }
}

void FileLock::probe(const fs::path& file) {
  probeFolder(folderOf(file));
  probeFile(guardOf(file));  // a run as another user may have left it
}

void FileLock::clearStale(const fs::path& folder) {
  for (fs::path path : listFolder(folder)) {
    if (path.extension() == ".lck" && isMarked(path)) { const FileLock taken(path.replace_extension()); }
  }
}

void FileLock::clearClients(const fs::path& folder) {
  for (const fs::path& path : listFolder(folder)) {
    if (path.extension() == ".lck") { removeEmptyFile(path); }
  }
}

bool FileLock::tryTake() {
  holdsGuard = holdsGuard || tryLock(guard, guardPath);
  if (!holdsGuard) { return false; }
  locking(guardPath, [&] {
    if (guard.size() == OUR_MARK.size()) { return; }
    guard.truncate(0);
    guard.write(OUR_MARK);
    guard.sync();
  });
  return isMarked(path) || linkUnlessTaken(guardPath, path, OUR_MARK);  // a dead owner's lock becomes ours
}

FileLock::~FileLock() {
  try {
    if (exclusive) { removeLink(path); }
  } catch (const FileError& error) { say("{}", error.what()); }
}

}  // namespace gpuowl::work
