#include "work/worker.h"

#include <algorithm>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/patience.h"
#include "formats/result_line.h"
#include "formats/work_line.h"
#include "run/background.h"
#include "work/kinds.h"
#include "work/queue.h"
#include "work/recorder.h"
#include "work/worker_files.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

// Several workers share a plain worktodo.txt as they would a pool's.
std::vector<fs::path> poolFiles(const WorkSettings& settings, std::size_t workers) {
  std::vector<fs::path> pools;
  const fs::path plain = WorkerFiles().work;
  const bool poolIsHere = !settings.pool.empty() && fs::equivalent(settings.pool, ".");
  if (workers > 1 || poolIsHere) { pools.push_back(plain); }
  if (!settings.pool.empty() && !poolIsHere) { pools.push_back(settings.pool / plain); }
  return pools;
}

Task withDefaultBounds(Task task, const WorkSettings& settings) {
  if (task.kind != TaskKind::pm1 && task.testsSaved == 0) { return task; }
  if (task.b1 == 0) { task.b1 = settings.b1; }
  if (task.b2 == 0) { task.b2 = settings.b2 != 0 ? settings.b2 : task.b1 * settings.b2Ratio; }
  return task;
}

class Worker {
 public:
  Worker(const WorkSettings& workSettings, const WorkerSetup& setup, std::size_t workerNumber, std::size_t workerCount,
         Claims& processClaims)
      : settings(workSettings),
        engine(setup.engine),
        observer(setup.observer != nullptr ? *setup.observer : nobody),
        credit{settings.user, settings.computer, setup.uid},
        number(workerNumber),
        workers(workerCount),
        claims(processClaims),
        queue(settings, poolFiles(settings, workers), claims),
        recorder(settings.run) {
    settings.run = setup.run;
    if (settings.flagTask) { settings.taskLine = settings.flagTask->line; }
    if (number == 0) { resumed = recorder.resume(claims); }
  }

  ExitCode run() {
    const LogScope log(files().log);
    return guarded([&] {
      const ExitCode code = settings.taskLine.empty() ? runWorkFile() : runFlagTask();
      recorder.drain();
      return code;
    });
  }

 private:
  // Asked anew for each task: AutoPrimeNet may create worktodo-0.txt while we wait.
  [[nodiscard]] WorkerFiles files() const { return WorkerFiles::of(number, workers); }

  ExitCode runFlagTask() {
    if (std::ranges::count(resumed, settings.taskLine) > 0) { return ExitCode::done; }  // the last run finished it
    recorder.drain();
    const Task task = parseWorkLine(settings.taskLine).value();
    runItem({task, settings.taskLine, {}, 0, claims.take(task.exponent, settings.taskLine)});
    return ExitCode::done;
  }

  ExitCode runWorkFile() {
    for (Backoff idle; !stopRequested();) {
      const LogScope log(files().log);
      recorder.collect();
      observer.betweenTasks();
      if (observer.wantsFinish()) { break; }
      if (const auto item = nextItem()) {
        if (!runItem(*item)) { break; }
        idle = Backoff();
      } else if (settings.wait) {
        if (idle.waited().count() == 0) { say("waiting for work in {}", pathText(files().work)); }
        idle.pause();
      } else if (!recorder.drain()) {
        if (!queue.sawBusyLine()) { return outOfWork(); }
        idle.pause();
      }
    }
    return ExitCode::done;
  }

  // A full disk, or a pool out of reach, is waited out under -wait and while a report is waiting it out too.
  std::optional<WorkItem> nextItem() {
    return keepTrying([&] { return queue.next(files().work); },
                      [](std::string_view error) { say("{}; will keep trying", error); },
                      [&](auto /*waited*/) { return settings.wait || recorder.drain(); });
  }

  // False when the task was stopped before its end.
  bool runItem(const WorkItem& item) {
    const Task task = withDefaultBounds(item.task, settings);
    run::Outcome outcome;
    try {
      std::unique_ptr<EngineSource> source;
      const auto engines = [&](u64 squarings) -> EngineSource& {
        source = machine::enginesFor(engine, task.exponent, squarings, settings.run.iterations);
        return *source;
      };
      outcome = runTask(task, settings.run, {.engines = engines});
    } catch (const InputError& error) {
      if (item.file.empty()) { throw; }
      queue.refuse(item, error.what());
      return true;
    }

    const auto receiptFor = [this, item, file = settings.results.empty() ? files().results : settings.results](
                                const Result& result) {
      return Receipt{formatResultLine(item.task, result, credit, std::time(nullptr)), file, {}, item.line, item.file};
    };
    if (outcome.result) { recorder.report(receiptFor(*outcome.result), item.claim); }
    if (!outcome.pending.valid()) { return outcome.result.has_value(); }
    const auto pending = std::make_shared<std::future<Result>>(std::move(outcome.pending));
    recorder.reportLater([=] { return receiptFor(run::await(std::move(*pending))); }, item.claim);
    return true;
  }

  [[nodiscard]] ExitCode outOfWork() const {
    const std::string file = pathText(files().work);
    if (queue.sawBadLine()) {
      say("only lines that cannot run are left");
      return ExitCode::badInput;
    }
    say("no work left in {}{}", file, fileSize(files().work) ? "" : "; put lines such as PRP=859433 there, or see -h");
    return ExitCode::done;
  }

  WorkSettings settings;
  machine::EngineOptions engine;
  Observer nobody;
  Observer& observer;
  Credit credit;
  std::size_t number;
  std::size_t workers;
  Claims& claims;
  WorkQueue queue;
  std::vector<std::string> resumed;
  Recorder recorder;  // last: its threads use the members above
};

void mentionUnreadWorkFiles(const WorkSettings& settings, std::size_t workers) {
  std::vector<fs::path> read = poolFiles(settings, workers);
  for (std::size_t i = 0; i < workers; ++i) { read.push_back(WorkerFiles::of(i, workers).work); }
  for (const WorkerFiles& files : WorkerFiles::present()) {
    if (std::ranges::count(read, files.work) > 0 || fileSize(files.work).value_or(0) == 0) { continue; }
    say("note: {} is not read {}", pathText(files.work),
        files.work == WorkerFiles().work ? "while worktodo-0.txt exists" : "without more -workers");
  }
}

}  // namespace

ExitCode runWorkers(const FolderLock& folder, const WorkSettings& settings,
                    const std::vector<machine::EngineOptions>& engines,
                    const std::vector<machine::DeviceListing>& devices) {
  std::vector<WorkerSetup> setups;
  for (const machine::EngineOptions& engine : engines) {
    setups.push_back({engine, settings.run, devices.empty() ? "" : devices[engine.device.value_or(0)].uid});
  }
  return runWorkers(folder, settings, setups);
}

ExitCode runWorkers(const FolderLock& folder, const WorkSettings& settings, const std::vector<WorkerSetup>& setups) {
  if (settings.taskLine.empty() && !settings.flagTask) { mentionUnreadWorkFiles(settings, setups.size()); }
  Claims claims(folder);
  std::list<Worker> workers;
  for (const WorkerSetup& setup : setups) {
    workers.emplace_back(settings, setup, workers.size(), setups.size(), claims);
  }
  std::vector<std::future<ExitCode>> codes;
  for (Worker& worker : workers) { codes.push_back(std::async(std::launch::async, &Worker::run, &worker)); }
  ExitCode gravest = ExitCode::done;
  for (auto& code : codes) { gravest = std::max(gravest, code.get()); }
  return gravest;
}

}  // namespace gpuowl::work
