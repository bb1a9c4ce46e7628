#include "work/queue.h"

#include <algorithm>

#include "base/files.h"
#include "base/log.h"
#include "formats/work_line.h"
#include "work/add_file.h"
#include "work/kinds.h"
#include "work/line_move.h"
#include "work/pool.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

// A pool may be a work folder too, whose own worker runs lines in place.
bool isInHandBeside(const WorkItem& item) {
  return TextFile(FolderLock::linesInHand(folderOf(item.file)).value_or("")).contains(item.line);
}

}  // namespace

std::optional<Assignment> WorkQueue::next(const WorkerFiles& own) {
  if (std::exchange(surveyed, true)) {
    if (auto assignment = search(own)) { return assignment; }
  }
  survey(own);
  return search(own);
}

void WorkQueue::survey(const WorkerFiles& own) {
  unread = WorkerFiles::present(settings.folder());
  std::erase_if(unread,
                [&](const WorkerFiles& files) { return !files.number || (own.number && files.number < crew.size()); });
  pools = poolFiles(settings);
  halfDone.clear();
  for (const Task& task : savedTasks(settings.run)) { halfDone.insert(task.exponent); }
}

// A line that one round moves to `own` is claimed in the next.
std::optional<Assignment> WorkQueue::search(const WorkerFiles& own) {
  const fs::path plain = WorkerFiles(settings.folder()).work;
  const auto moveFromPool = [&](const fs::path& pool) { return mayHoldWork(pool) && moveFrom(pool, own, Wanted::any); };
  for (;;) {
    index.sawBadLine = false;
    awaited.clear();
    const std::vector<WorkerFiles> sets = filesToRunInPlace(own);
    const bool sharesPlain = own.number && mayHoldWork(plain);
    const bool hasSeveralFiles = sets.size() + (sharesPlain ? 1 : 0) > 1;

    bool moved = false;
    for (const Wanted wanted : {Wanted::urgent, Wanted::any}) {
      if (moved || (wanted == Wanted::urgent && !hasSeveralFiles)) { continue; }
      for (const WorkerFiles& files : sets) {
        if (auto assignment = claimFrom(files, wanted)) { return assignment; }
      }
      moved = sharesPlain && moveFrom(plain, own, wanted);
    }
    if (!moved && std::ranges::none_of(pools, moveFromPool)) { return {}; }
  }
}

// Those that may hold work, once the moves to them are finished. An absent worker finishes its own moves.
std::vector<WorkerFiles> WorkQueue::filesToRunInPlace(const WorkerFiles& own) {
  std::vector<WorkerFiles> sets{own};
  sets.insert(sets.end(), unread.begin(), unread.end());
  for (const WorkerFiles& files : sets) { finishMove(files.work); }
  for (const std::size_t worker : crew.absent()) {
    if (own.number && worker != own.number) { sets.emplace_back(settings.folder(), worker); }
  }
  std::erase_if(sets, [](const WorkerFiles& files) { return !mayHoldWork(files.work); });
  return sets;
}

// The claim is made under the file's lock: another worker may be about to remove the line and give up its own claim.
std::optional<Assignment> WorkQueue::claimFrom(const WorkerFiles& files, Wanted wanted) {
  std::optional<Assignment> assignment;
  offer(files.work, wanted, [&](const WorkFile& /*file*/, const WorkItem& item) {
    std::optional<Claim> claim = claims.take(item.task.exponent, item.line);
    if (!claim) {
      awaited.insert(item.task.exponent);
    } else if (fileSize(receiptPath(settings.folder(), item.task.exponent))) {
      index.complain(shown(item.file), item.index, item.line,
                     "its exponent has a result that could not be recorded yet");
    } else {
      index.forget(item.line);
      assignment.emplace(Assignment{item, files.results, std::move(*claim)});
    }
    return assignment.has_value();
  });
  return assignment;
}

bool WorkQueue::moveFrom(const fs::path& pool, const WorkerFiles& own, Wanted wanted) {
  if (std::error_code ignored; fs::equivalent(pool, own.work, ignored)) { return false; }  // one links to the other
  return offer(pool, wanted, [&](const WorkFile& file, const WorkItem& item) {
    if (isInHandBeside(item)) {
      if (claims.isHeld(item.task.exponent)) { awaited.insert(item.task.exponent); }
      return false;
    }
    if (isTooLarge(item.task)) {
      index.sawBadLine = true;
      return false;
    }
    // A receipt beside the pool's file may be for this very line.
    const bool mustWait = fileSize(receiptPath(folderOf(pool), item.task.exponent)) ||
                          (startFile(item.task, folderOf(pool)) && claims.isHeld(item.task.exponent));
    if (mustWait || fileInTheWay(item.task, Luggage::startFile, folderOf(pool), settings.folder())) {
      if (claims.isHeld(item.task.exponent)) {
        awaited.insert(item.task.exponent);
      } else {
        index.complain(shown(pool), item.index, item.line, "another task of its exponent has to end first");
      }
      return false;
    }
    beginMove(file, item.line, own.work, luggageFromPool(item.task, folderOf(pool), settings.folder()), own.work);
    lastMoved = item;
    return true;
  });
}

// Offers the lines that can run to `take`, in order, until it takes one.
bool WorkQueue::offer(const fs::path& file, Wanted wanted, const Taker& take) {
  const WorkFile work(file);
  if (const auto failure = mergeAddFile(work)) {
    index.sawBadLine = true;
    if (std::exchange(lastAddFailure, *failure) != *failure) { logLine(*failure); }
  }
  const TextFile lines = work.read();
  for (const LineIndex::Entry& entry : index.runnable(shown(file), lines, settings.smallest)) {
    const bool isUrgent = entry.runsFirst || halfDone.contains(entry.exponent);
    if ((wanted == Wanted::urgent && !isUrgent) || awaited.contains(entry.exponent)) { continue; }
    const WorkItem item{parseWorkLine(lines[entry.index]).value(), std::string(lines[entry.index]), file, entry.index};
    if (canRun(item) && take(work, item)) { return true; }
  }
  return false;
}

bool WorkQueue::canRun(const WorkItem& item) {
  try {
    run::RunSettings beside = settings.run;
    beside.dir = folderOf(item.file);  // a pool's Cert start files are there
    checkExponent(item.task.exponent);
    checkTask(item.task, beside);
    return true;
  } catch (const InputError& error) {
    index.complain(shown(item.file), item.index, item.line, error.what());
    if (!startFile(item.task, folderOf(item.file))) { index.refuse(item.line); }  // such a file may still arrive
    return false;
  }
}

bool WorkQueue::isTooLarge(const Task& task) const {
  return std::ranges::any_of(
      tooLarge, [&](const Task& refused) { return task.kind == refused.kind && task.exponent >= refused.exponent; });
}

void WorkQueue::refuse(const WorkItem& item, const std::runtime_error& error) {
  index.refuse(item.line);
  if (dynamic_cast<const TooLarge*>(&error) != nullptr) { tooLarge.push_back(item.task); }
  const bool hasSavefiles =
      std::ranges::any_of(taskFiles(item.task, settings.run), [](const fs::path& path) { return fs::exists(path); });
  const WorkItem& place = item.line == lastMoved.line && !hasSavefiles ? lastMoved : item;
  index.complain(shown(place.file), place.index, place.line, error.what());
  if (place.file == item.file) { return; }
  beginMove(WorkFile(item.file), item.line, place.file, Luggage::startFile, item.file);
  finishMove(item.file);
}

fs::path WorkQueue::shown(const fs::path& file) const {
  return folderOf(file) == settings.folder() ? file.filename() : file;
}

}  // namespace gpuowl::work
