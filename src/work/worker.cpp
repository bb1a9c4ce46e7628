#include "work/worker.h"

#include <algorithm>
#include <list>

#include "base/errors.h"
#include "base/files.h"
#include "base/finally.h"
#include "base/log.h"
#include "base/patience.h"
#include "formats/result_line.h"
#include "formats/work_line.h"
#include "primality/proof_release.h"
#include "run/background.h"
#include "work/crew.h"
#include "work/kinds.h"
#include "work/known_depth.h"
#include "work/line_move.h"
#include "work/places.h"
#include "work/pool.h"
#include "work/queue.h"
#include "work/reclaim.h"
#include "work/recorder.h"
#include "work/worker_files.h"

namespace gpuowl::work {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

namespace {

constexpr std::chrono::seconds FIRST_REST = 1s;  // of a worker whose device has failed; each is twice the last
constexpr std::chrono::seconds LONGEST_REST = 10min;

// With the bounds in its line, so that a receipt for other bounds is not taken for this task's.
WorkItem flagItem(const WorkSettings& settings) {
  const Task task = withDefaultBounds(settings.flagTask->task, settings);
  const std::string bounds = task.b1 != 0 || task.b2 != 0 ? fmt::format("B1={},B2={};", task.b1, task.b2) : "";
  return {task, bounds + settings.flagTask->line, {}, 0};
}

WorkSettings withRun(WorkSettings settings, const run::RunSettings& run) {
  settings.run = run;
  return settings;
}

class Worker {
 public:
  Worker(const WorkSettings& shared, const WorkerSetup& setup, std::size_t workerNumber, Claims& processClaims,
         Crew& processCrew)
      : settings(withRun(shared, setup.run)),
        machine(setup.engine),
        observer(setup.observer != nullptr ? *setup.observer : nobody),
        credit{settings.user, settings.computer, setup.uid},
        number(workerNumber),
        claims(processClaims),
        crew(processCrew),
        queue(settings, claims, crew),
        recorder(settings.run, observer) {
    if (number == 0) { resumed = recorder.resume(claims); }
  }

  // A device that fails is tried again for as long as another worker is at work.
  ExitCode run() {
    const LogScope log(files().log);
    ExitCode code = attempt();
    while (code == ExitCode::deviceFailed) {
      machine::releaseDevices();
      if (!crew.sitOut(number, rest, [&] { return observer.wantsFinish(); })) { return code; }
      rest = std::min(2 * rest, LONGEST_REST);
      say("trying the device again");
      code = attempt();
    }
    crew.leave(number);
    return crew.failed().contains(number) ? std::max(code, ExitCode::deviceFailed) : code;
  }

 private:
  // Asked anew for each task: AutoPrimeNet may create worktodo-0.txt while we wait.
  [[nodiscard]] WorkerFiles files() const { return WorkerFiles::of(number, crew.size(), settings.folder()); }

  ExitCode attempt() {
    const ExitCode ofWork = observed([&] { return settings.flagTask ? runFlagTask() : runWorkFiles(); });
    return std::max(ofWork, observed([&] {
                      recorder.drain();
                      return ExitCode::done;
                    }));
  }

  ExitCode observed(const std::function<ExitCode()>& body) {
    return guarded([&] {
      try {
        return body();
      } catch (const Stopped&) { throw; } catch (const std::exception& error) {
        observer.failed(error.what());
        throw;
      }
    });
  }

  ExitCode runFlagTask() {
    WorkItem item = flagItem(settings);
    if (settings.flagTask->fromKnownDepth && !startAtKnownDepth(item)) { return ExitCode::done; }
    const auto isThisTask = [&](const Report& report) {
      return report.receipt.workLine == item.line &&
             (report.result.llSafe || !settings.run.llSafe || item.task.kind != TaskKind::ll);
    };
    if (std::ranges::any_of(resumed, isThisTask)) { return ExitCode::done; }  // the last run finished it
    recorder.drain();
    observer.betweenTasks();
    runStep({item, files().results, claims.take(item.task.exponent, item.line).value()});
    return ExitCode::done;
  }

  // False when that leaves nothing to do.
  bool startAtKnownDepth(WorkItem& item) const {
    Task& task = item.task;
    task.bitLow = knownDepth(task.exponent, settings);
    item.line = fmt::format("Factor={},{},{}", task.exponent, task.bitLow, task.bitHigh);
    if (task.bitLow < task.bitHigh) { return true; }
    say("{0} is factored to 2^{1} already, and GIMPS stops at 2^{2}; -tf {0},{1},{3} goes further", task.exponent,
        task.bitLow, task.bitHigh, task.bitLow + 1);
    return false;
  }

  ExitCode runWorkFiles() {
    for (Backoff idle;;) {
      const LogScope log(files().log);
      recorder.collect();
      observer.betweenTasks();
      if (stopRequested() || observer.wantsFinish()) { return ExitCode::done; }
      if (auto assignment = nextAssignment()) {
        if (!runStep(std::move(*assignment))) { return ExitCode::done; }
        idle = Backoff();
        waiting = false;
      } else if (settings.wait) {
        if (!queue.sawBusyLine() && !std::exchange(waiting, true)) {
          say("waiting for work in {}", pathText(seenFrom(settings.folder(), files().work)));
          observer.idle();
        }
        idle.pause();
      } else if (!recorder.drain()) {
        if (!queue.sawBusyLine()) { return outOfWork(); }
        idle.pause();
      }
    }
  }

  // A full disk, or a pool out of reach, is waited out under -wait and while a report is waiting it out too.
  std::optional<Assignment> nextAssignment() {
    return keepTrying([&] { return queue.next(files()); },
                      [](std::string_view error) { say("{}; will keep trying", error); },
                      [&](auto /*waited*/) { return settings.wait || recorder.drain(); });
  }

  // False when the task was stopped before its end.
  bool runStep(Assignment assignment) {
    const WorkItem& item = assignment.item;
    run::Outcome outcome;
    try {
      outcome = compute(withDefaultBounds(item.task, settings));
    } catch (const InputError& error) {
      if (item.file.empty()) { throw; }
      return passOver(item, error);
    } catch (const DeviceError& error) {
      // The line of a worker that has failed may be the cause, and must not halt one worker after another.
      const auto hasThisLine = [&](std::size_t worker) {
        return worker != number && WorkerFiles(settings.folder(), worker).work == item.file;
      };
      if (std::ranges::none_of(crew.failed(), hasThisLine)) { throw; }
      return passOver(item, error);
    }
    crew.recovered(number);
    rest = FIRST_REST;

    const fs::path results = settings.results.empty() ? assignment.results : settings.results;
    const auto reportOf = [this, item, results](const Result& result) {
      const std::string line = formatResultLine(item.task, result, credit, std::time(nullptr));
      return Report{
          item.task,
          result,
          {line, seenFrom(settings.folder(), results), {}, item.line, seenFrom(settings.folder(), item.file)}};
    };
    if (outcome.result) {
      recorder.record(reportOf(*outcome.result), std::move(assignment.claim));
    } else if (outcome.pending.valid()) {
      const auto pending = std::make_shared<std::future<Result>>(std::move(outcome.pending));
      recorder.recordLater([=] { return reportOf(run::await(std::move(*pending))); }, std::move(assignment.claim));
    } else {
      return false;
    }
    return true;
  }

  bool passOver(const WorkItem& item, const std::runtime_error& error) {
    observer.failed(error.what());
    queue.refuse(item, error);
    return true;
  }

  run::Outcome compute(const Task& task) {
    checkSavePlaces(task, settings.run);
    observer.began(task);
    const Finally stepEnds([this] { observer.ended(); });
    std::unique_ptr<EngineSource> source;
    const auto engines = [&](u64 squarings) -> EngineSource& {
      source = machine.engines(task.exponent, squarings, settings.run.iterations);
      return *source;
    };
    return runTask(task, settings.run, {.engines = engines, .machine = &machine});
  }

  ExitCode outOfWork() {
    crew.ranOutOfWork(number);
    observer.idle();
    if (queue.sawBadLine()) {
      say("only lines that cannot run are left");
      return ExitCode::badInput;
    }
    const bool isNew = !fileSize(files().work) && settings.pool.empty();
    say("no work left in {}{}{}", pathText(seenFrom(settings.folder(), files().work)),
        settings.pool.empty() ? "" : " or in the pool", isNew ? "; put lines such as PRP=859433 there, or see -h" : "");
    return ExitCode::done;
  }

  WorkSettings settings;
  machine::Machine machine;
  Observer nobody;
  Observer& observer;
  Credit credit;
  std::size_t number;
  Claims& claims;
  Crew& crew;
  WorkQueue queue;
  std::chrono::seconds rest = FIRST_REST;
  bool waiting = false;  // for work, and the user knows
  std::vector<Report> resumed;
  Recorder recorder;  // last: its threads use the members above
};

}  // namespace

ExitCode runWorkers(const FolderLock& folder, const WorkSettings& settings, const std::vector<WorkerSetup>& setups) {
  checkPlaces(settings, setups.size());
  primality::releaseWaitingProofs(settings.run);
  if (!settings.flagTask) {
    joinPool(settings);
    mentionMisnamedWorkFiles(settings.folder());
  }
  FileLock::clearStale(settings.folder());
  Claims claims(folder);
  Crew crew(setups.size());
  std::list<Worker> workers;
  for (const WorkerSetup& setup : setups) { workers.emplace_back(settings, setup, workers.size(), claims, crew); }

  // With several workers the plain file is no one's own: they share its lines, and none would finish a move to it.
  const WorkerFiles plain(settings.folder());
  if (WorkerFiles::of(0, setups.size(), settings.folder()).number && !settings.flagTask) { finishMove(plain.work); }
  if (!settings.reclaim.empty()) {
    reclaim(settings, setups.size() > 1 ? plain.work : WorkerFiles::of(0, 1, settings.folder()).work);
  }

  std::vector<std::future<ExitCode>> codes;
  for (Worker& worker : workers) { codes.push_back(std::async(std::launch::async, &Worker::run, &worker)); }
  ExitCode gravest = ExitCode::done;
  for (auto& code : codes) { gravest = std::max(gravest, code.get()); }
  return gravest;
}

}  // namespace gpuowl::work
