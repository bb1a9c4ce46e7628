#include "work/worker.h"

#include <algorithm>
#include <list>

#include "base/log.h"
#include "base/stop.h"
#include "primality/proof_release.h"
#include "run/supervisor.h"
#include "work/client.h"
#include "work/file_work.h"
#include "work/flag_work.h"
#include "work/kinds.h"
#include "work/places.h"
#include "work/pool.h"
#include "work/reclaim.h"

namespace gpuowl::work {

using namespace std::chrono_literals;

namespace {

constexpr std::chrono::seconds FIRST_REST = 1s;  // of a worker whose device has failed; each is twice the last
constexpr std::chrono::seconds LONGEST_REST = 10min;

// A factor in a checkpoint that no line will go on from would never be reported.
void reportStrayFactors(StepRunner& steps) {
  const WorkSettings& settings = steps.settings;
  Team& team = steps.team;
  for (const auto& [task, result, time] : unreportedFinds(settings.run)) {
    const auto resumes = [&, &saved = task](const WorkItem& item) {
      return item.task.modulus == saved.modulus && resumesLevels(item.task, saved);
    };
    const auto resumesIn = [&](const WorkerFiles& set) { return std::ranges::any_of(itemsOf(set.work), resumes); };
    const std::set<mpz_class> told = team.history.of(task.modulus).factorsNewTo(task);
    if (std::ranges::includes(told, result.factors) || std::ranges::any_of(WorkerFiles::present(settings), resumesIn) ||
        (team.flagTasks.includes(task.modulus) && resumes(team.flagTasks.itemOf(task.modulus)))) {
      continue;
    }
    const std::string line = fmt::format("Factor={},{},{}", task.modulus, task.bitLow, task.bitHigh);
    std::optional<Claim> claim = team.claims.take(task.modulus, line);
    if (!claim) { continue; }
    say("{} has a factor in a checkpoint that no line goes on from, so it is reported now", task.modulus);
    steps.recorder.record(steps.reportOf({task, {line}}, resultsFor(settings, steps.files().number), result, 0),
                          std::move(*claim));
  }
}

// The first worker takes up what an earlier run left unrecorded.
std::vector<Report> resumeReports(StepRunner& steps) {
  if (steps.number != 0) { return {}; }
  std::vector<Report> resumed = steps.recorder.resume(steps.team.claims);
  reportStrayFactors(steps);
  return resumed;
}

class Worker {
 public:
  Worker(const WorkSettings& shared, const WorkerSetup& setup, std::size_t number, Team& team)
      : steps(shared, setup, number, team), flagWork(steps, resumeReports(steps)), fileWork(steps) {}

  // A device that fails is tried again for as long as another worker is at work.
  ExitCode run() {
    const LogScope log(steps.files().log);
    const MonitorScope monitored(*steps.settings.run.supervisor);
    Crew& crew = steps.team.crew;
    ExitCode code = attempt();
    for (std::chrono::seconds rest = FIRST_REST; code == ExitCode::deviceFailed;) {
      machine::releaseDevices();
      if (!crew.backOff(steps.number, rest, [&] { return steps.observer.wantsFinish(); })) { return code; }
      say("trying the device again");
      const u64 before = steps.stepsComputed();
      code = attempt();
      rest = steps.stepsComputed() > before ? FIRST_REST : std::min(2 * rest, LONGEST_REST);
    }
    crew.leave(steps.number);
    return crew.failed().contains(steps.number) ? std::max(code, ExitCode::deviceFailed) : code;
  }

 private:
  ExitCode attempt() {
    const ExitCode ofWork = observed([&] { return steps.settings.flagTask ? flagWork.run() : fileWork.run(); });
    return std::max(ofWork, observed([&] {
                      steps.finish();
                      return ExitCode::done;
                    }));
  }

  ExitCode observed(const std::function<ExitCode()>& body) {
    return guarded([&] {
      try {
        return body();
      } catch (const Stopped&) { throw; } catch (const std::exception& error) {
        steps.observer.failed(error.what());
        throw;
      }
    });
  }

  StepRunner steps;
  FlagWork flagWork;
  FileWork fileWork;
};

}  // namespace

ExitCode runWorkers(const FolderLock& folder, const WorkSettings& settings, const std::vector<WorkerSetup>& setups) {
  checkPlaces(settings, setups.size());
  primality::releaseWaitingProofs(settings.run);
  if (!settings.flagTask) {
    noteWorkFile(settings);
    joinPool(settings);
    mentionMisnamedWorkFiles(settings.folder(), WorkerFiles::present(settings));
  }
  FileLock::clearStale(settings.folder());
  Team team(settings, folder, setups.size());
  std::list<Worker> workers;
  for (const WorkerSetup& setup : setups) { workers.emplace_back(settings, setup, workers.size(), team); }

  // With several workers the plain file is no one's own: they share its lines, and none would finish a move to it.
  const WorkerFiles plain(settings);
  if (WorkerFiles::of(0, setups.size(), settings).number && !settings.flagTask) {
    Mover(plain.work, settings.pool).finish();
  }
  if (!settings.flagTask) { showHeldLines(settings.folder(), settings.pool); }
  if (!settings.reclaim.empty()) {
    reclaim(settings, setups.size() > 1 ? plain.work : WorkerFiles::of(0, 1, settings).work);
  }

  std::vector<std::future<ExitCode>> codes;
  for (Worker& worker : workers) { codes.push_back(std::async(std::launch::async, &Worker::run, &worker)); }
  ExitCode gravest = ExitCode::done;
  for (auto& code : codes) { gravest = std::max(gravest, code.get()); }
  team.tally.sumUp(settings.flagTask && settings.flagTask->isSeries());
  return gravest;
}

}  // namespace gpuowl::work
