#include "work/queue.h"

#include <algorithm>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "formats/work_line.h"
#include "work/kinds.h"
#include "work/pool.h"
#include "work/work_file.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

constexpr std::size_t MOST_COMPLAINTS = 20;

// Saves taking a lock, which an idle worker would otherwise do for ever. But a lock that a crash left must be taken to
// be cleared.
bool isEmpty(const fs::path& file) { return fileSize(file).value_or(0) == 0 && !fileSize(FileLock::pathFor(file)); }

}  // namespace

std::deque<WorkItem> queueOf(const fs::path& file, const TextFile& lines, bool smallestFirst,
                             const std::function<void(std::size_t, std::string_view)>& onBadLine) {
  std::deque<WorkItem> certs;
  std::deque<WorkItem> others;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    try {
      if (auto task = parseWorkLine(lines[i])) {
        (task->kind == TaskKind::cert ? certs : others).push_back({std::move(*task), std::string(lines[i]), file, i});
      }
    } catch (const InputError& error) { onBadLine(i, error.what()); }
  }
  if (smallestFirst) {
    for (auto* items : {&certs, &others}) {
      std::ranges::stable_sort(*items, {}, [](const WorkItem& item) { return item.task.exponent; });
    }
  }
  others.insert(others.begin(), certs.begin(), certs.end());
  return others;
}

std::optional<WorkItem> WorkQueue::next(const fs::path& file) {
  if (std::exchange(justRefused, false)) {
    if (auto item = claimCandidate()) { return item; }
  }
  do {
    scan(file);
    if (auto item = claimCandidate()) { return item; }
  } while (refill(file));
  return {};
}

void WorkQueue::refuse(const WorkItem& item, std::string_view cause) {
  complain(item.file, item.index, item.line, cause);
  refused.insert(item.line);
  smallestRefused = std::min(smallestRefused, item.task.exponent);
  justRefused = true;
}

void WorkQueue::scan(const fs::path& file) {
  badLine = false;
  awaited.clear();
  candidates.clear();
  finishPoolMove(file);
  merge(file);
  if (isEmpty(file)) { return; }
  WorkFile work(file);
  candidates = read(file, work.lines());
  // Under the lock: a report on another thread may be about to remove its line and give up its claim.
  for (const WorkItem& item : candidates) {
    if (claims.isHeld(item.task.exponent)) { awaited.insert(item.task.exponent); }
  }
}

void WorkQueue::merge(const fs::path& file) {
  const auto failure = mergeAddFile(file);
  if (!failure) { return; }
  badLine = true;
  if (named.insert(*failure).second) { logLine(*failure); }
}

std::optional<WorkItem> WorkQueue::claimCandidate() {
  while (!candidates.empty()) {
    WorkItem item = std::move(candidates.front());
    candidates.pop_front();
    if (awaited.contains(item.task.exponent) || !canRun(item)) { continue; }
    item.claim = claims.take(item.task.exponent, item.line);
    if (item.claim) { return item; }
    awaited.insert(item.task.exponent);
  }
  return {};
}

bool WorkQueue::refill(const fs::path& file) {
  return std::ranges::any_of(pools, [&](const fs::path& pool) {
    if (pool == file) { return false; }
    merge(pool);
    return !isEmpty(pool) && beginPoolMove(pool, file, [&](const TextFile& lines) -> std::optional<std::size_t> {
      for (const WorkItem& item : read(pool, lines)) {
        const u64 exponent = item.task.exponent;
        if (exponent < smallestRefused && !awaited.contains(exponent) && canRun(item)) { return item.index; }
      }
      return {};
    });
  });
}

std::deque<WorkItem> WorkQueue::read(const fs::path& file, const TextFile& lines) {
  return queueOf(file, lines, settings.smallest,
                 [&](std::size_t index, std::string_view cause) { complain(file, index, lines[index], cause); });
}

bool WorkQueue::canRun(const WorkItem& item) {
  if (refused.contains(item.line)) {
    badLine = true;
    return false;
  }
  try {
    run::RunSettings inPool = settings.run;
    if (item.file.has_parent_path()) { inPool.dir = item.file.parent_path(); }  // a pool's Cert start files are there
    checkExponent(item.task.exponent);
    checkTask(item.task, inPool);
    return true;
  } catch (const InputError& error) {
    complain(item.file, item.index, item.line, error.what());
    return false;
  }
}

void WorkQueue::complain(const fs::path& file, std::size_t index, std::string_view line, std::string_view cause) {
  badLine = true;
  if (named.size() > MOST_COMPLAINTS || !named.emplace(line).second) { return; }
  if (named.size() > MOST_COMPLAINTS) { return say("{}: more lines cannot run; they are kept too", pathText(file)); }
  say("{}:{}: {}; the line is kept", pathText(file), index + 1, cause);
}

}  // namespace gpuowl::work
