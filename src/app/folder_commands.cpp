#include "app/folder_commands.h"

#include <fmt/format.h>

#include <set>

#include "base/errors.h"
#include "base/files.h"
#include "base/os.h"
#include "status/json.h"
#include "status/page.h"
#include "status/text.h"
#include "work/locks.h"
#include "work/places.h"
#include "work/pool.h"

namespace gpuowl::app {

namespace fs = std::filesystem;

namespace {

// One that is out of reach must not hide the others.
status::FolderStatus poolMember(const fs::path& folder, const fs::path& pool) {
  try {
    const Options options = readOptions({"-status", "-dir=" + pathText(folder), "-pool=" + pathText(pool)});
    return status::folderStatus(options, options.control);
  } catch (const std::runtime_error& error) {
    status::FolderStatus unread;
    unread.folder = folder;
    unread.problems = {error.what()};
    return unread;
  }
}

// Nothing but another page is replaced.
bool mayHoldReport(const fs::path& file, const Options& options) {
  if (work::isWorkersFile(options, file)) { return false; }
  if (!fs::exists(file)) { return true; }
  return fs::is_regular_file(file) && (fileSize(file) == 0 || readPart(file, 0, 8).find('<') != std::string::npos);
}

}  // namespace

status::FolderStatus statusOf(const Options& options) {
  status::FolderStatus own = status::folderStatus(options, options.control);
  const fs::path pool = options.pool.empty() ? own.folder : fs::weakly_canonical(options.pool);
  own.isPool = pool == own.folder;
  if (pool != own.folder) { own.pool.emplace_back(poolMember(pool, pool)).isPool = true; }
  // Release 1 kept no list of its workers.
  std::vector<fs::path> inside = listFolder(pool);
  std::erase_if(inside, [](const fs::path& path) { return !work::FolderLock::isWorkFolder(path); });
  for (const work::PoolWorker& worker : work::poolWorkers(pool, inside)) {
    if (worker.isInReach && worker.folder == own.folder) {
      own.host = worker.host;
    } else if (worker.isInReach || !worker.record.empty()) {
      own.pool.push_back(worker.isInReach ? poolMember(worker.folder, pool) : status::statusFromAfar(worker));
      own.pool.back().host = worker.host;
    }
  }
  return own;
}

std::string showStatus(const Options& options) {
  const status::FolderStatus status = statusOf(options);
  if (options.json) { return status::statusJson(status); }
  return status::statusText(status, os::terminalColumns());
}

std::string writeReport(const Options& options) {
  const fs::path file = fs::absolute(options.reportFile);
  if (!mayHoldReport(file, options)) {
    throw InputError(
        fmt::format("-report {}: that file is for something else; name a new one, or a page", pathText(file)));
  }
  replaceFile(file, status::reportPage(statusOf(options)));
  return fmt::format("wrote {}\n", pathText(file));
}

}  // namespace gpuowl::app
