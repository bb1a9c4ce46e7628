#include "work/pool.h"

#include <algorithm>
#include <mutex>
#include <random>
#include <set>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/os.h"
#include "base/text.h"
#include "formats/work_line.h"
#include "work/client.h"
#include "work/reclaim.h"
#include "work/work_file.h"
#include "work/worker_files.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view ID_FILE = ".gpuowl.id";
// A record has this line, the host, the folder as seen from the pool, and then the lines.
constexpr std::string_view RECORD = ".gpuowl.worker-", RECORD_VERSION = "gpuowl pool worker 1";
constexpr std::string_view RELEASE_2_LIST = ".gpuowl.workers";  // a folder on each line, as seen from the pool
constexpr u64 MAX_RECORD_BYTES = 1 << 24;

bool hasOuterPool(const WorkSettings& settings) {
  std::error_code ignored;  // a pool that is out of reach is not this folder
  return !settings.pool.empty() && !fs::equivalent(settings.pool, settings.folder(), ignored);
}

// AutoPrimeNet fills a pool's numbered files in its --prpll mode. But one with a log is that of a worker in the pool's
// own folder, which may be running its lines.
bool isShared(const WorkerFiles& files) { return !files.number || !fileSize(files.log); }

WorkerFiles plainFilesOf(const fs::path& pool) {
  WorkerFiles files(pool);
  if (const fs::path named = namesIn(iniFileIn(pool)).work; !named.empty()) { files.work = within(pool, named); }
  return files;
}

fs::path recordNamed(const fs::path& pool, std::string_view id) { return pool / fmt::format("{}{}", RECORD, id); }

std::string recordText(const fs::path& folder, const fs::path& pool, const std::string& host) {
  std::string text =
      fmt::format("{}\n{}\n{}\n", RECORD_VERSION, host, pathText(seenFrom(fs::canonical(pool), fs::canonical(folder))));
  for (const WorkerFiles& files : WorkerFiles::present(folder)) {
    for (const WorkItem& item : itemsOf(files.work)) {
      if (!item.origin.empty()) { text += item.line.raw + '\n'; }
    }
  }
  return text;
}

// Nothing for a file that only lies beside a record, and has a further ending.
std::optional<PoolWorker> readRecord(const fs::path& record) {
  const std::string text = record.stem() == ".gpuowl" ? readPart(record, 0, MAX_RECORD_BYTES) : "";
  const std::vector<std::string_view> lines = split(text, '\n');
  if (lines.size() < 4 || lines[0] != RECORD_VERSION) { return {}; }
  return PoolWorker{fs::canonical(folderOf(record)) / textPath(lines[2]),
                    false,
                    record,
                    std::string(lines[1]),
                    {lines.begin() + 3, lines.end() - 1}};
}

std::vector<PoolWorker> recordsIn(const fs::path& pool) {
  std::vector<PoolWorker> workers;
  for (const fs::path& record : listFolder(pool, RECORD)) {
    if (auto worker = readRecord(record)) { workers.push_back(std::move(*worker)); }
  }
  return workers;
}

}  // namespace

std::vector<fs::path> poolFiles(const WorkSettings& settings) {
  if (!hasOuterPool(settings)) { return {}; }
  std::vector<fs::path> paths{plainFilesOf(settings.pool).work};
  for (const WorkerFiles& files : WorkerFiles::present(settings.pool)) {
    if (files.number && isShared(files)) { paths.push_back(files.work); }
  }
  return paths;
}

void joinPool(const WorkSettings& settings) {
  if (!hasOuterPool(settings)) { return; }
  for (const fs::path& file : poolFiles(settings)) { probeFile(file); }
  fs::path record = recordOf(settings.folder(), settings.pool);
  if (record.empty()) {
    std::random_device random;
    const std::string id = fmt::format("{:08x}{:08x}", random(), random());
    replaceFile(settings.folder() / ID_FILE, id);
    record = recordNamed(settings.pool, id);
  }
  replaceFile(record, recordText(settings.folder(), settings.pool, os::hostName()));

  std::vector<WorkerFiles> sets = WorkerFiles::present(settings.pool);
  sets.push_back(plainFilesOf(settings.pool));
  mentionMisnamedWorkFiles(settings.pool, sets);
  for (const WorkerFiles& files : sets) {
    if (isShared(files) || fileSize(files.work).value_or(0) == 0) { continue; }
    say("note: {} is not read, as {} shows that it belongs to a worker in that folder", pathText(files.work),
        pathText(files.log.filename()));
  }
}

fs::path recordOf(const fs::path& folder, const fs::path& pool) try {
  const std::string id = pool.empty() ? "" : readPart(folder / ID_FILE, 0, 16);
  const bool isId = !id.empty() && id.find_first_not_of("0123456789abcdef") == std::string::npos;
  return isId && fileSize(recordNamed(pool, id)) ? recordNamed(pool, id) : fs::path();
} catch (const FileError&) { return {}; }

void showHeldLines(const fs::path& folder, const fs::path& pool) {
  static std::mutex mutex;  // a folder's workers share its record
  const std::scoped_lock lock(mutex);
  const fs::path record = recordOf(folder, pool);
  if (record.empty()) { return; }
  const std::optional<PoolWorker> before = readRecord(record);
  publishFile(record, recordText(folder, pool, before ? before->host : os::hostName()));
}

std::vector<PoolWorker> poolWorkers(const fs::path& pool, const std::vector<fs::path>& unlisted) {
  std::vector<PoolWorker> workers = recordsIn(pool);
  std::set<fs::path> recorded;
  for (PoolWorker& worker : workers) {
    worker.isInReach = recordOf(worker.folder, pool) == worker.record;
    recorded.insert(worker.folder);
  }
  std::set<fs::path> older(unlisted.begin(), unlisted.end());
  const TextFile list = TextFile::read(pool / RELEASE_2_LIST, MAX_RECORD_BYTES);
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (!list[i].empty() && !startsComment(list[i])) { older.insert(fs::canonical(pool) / textPath(list[i])); }
  }
  for (const fs::path& folder : older) {
    std::error_code ignored;
    if (recorded.contains(folder) || fs::exists(folder / ID_FILE, ignored)) { continue; }
    workers.push_back({folder, FolderLock::isWorkFolder(folder)});
  }
  std::ranges::sort(workers, {}, &PoolWorker::folder);
  return workers;
}

void forgetIfGone(const PoolWorker& worker) {
  if (worker.record.empty() || ageOf(worker.record) < std::chrono::hours(24)) { return; }
  const FolderLock lock(worker.folder, FolderLock::Role::visitor);
  if (hasLeftovers(worker.folder)) { return; }
  removePath(fs::path(worker.record) += ".live");
  removePath(worker.record);
}

bool isHeldByWorker(const Task& task, const fs::path& pool) {
  const auto isThisAssignment = [&](const std::string& line) {
    const std::optional<Task> held = taskIn(line);
    return held && held->aid == task.aid && sameWork(*held, task);
  };
  return !task.aid.empty() && std::ranges::any_of(recordsIn(pool), [&](const PoolWorker& worker) {
    return std::ranges::any_of(worker.lines, isThisAssignment);
  });
}

}  // namespace gpuowl::work
