#include "work/flag_work.h"

#include <algorithm>

#include "base/log.h"
#include "base/stop.h"
#include "work/client.h"
#include "work/kinds.h"

namespace gpuowl::work {

ExitCode FlagWork::run() {
  while (taken || (taken = team.flagTasks.take())) {
    steps.recorder.collect();
    if (!settings.flagTask->isRange()) { steps.recorder.drain(); }
    observer.betweenTasks();
    if (settings.flagTask->isSeries() && (stopRequested() || observer.wantsFinish())) { break; }
    if (!runToItsEnd(*taken)) { break; }
    taken.reset();
  }
  return ExitCode::done;
}

// False when it was stopped before its end.
bool FlagWork::runToItsEnd(WorkItem item) {
  const Task& task = item.task;
  if (settings.flagTask->isSeries() &&
      (team.claims.isHeld(task.modulus) || team.history.of(task.modulus).answers(task, settings.run))) {
    team.tally.passOver();
    return true;
  }
  if (task.kind == TaskKind::tf && task.bitLow >= task.bitHigh) {
    say("{0} is factored to 2^{1} already, and GIMPS stops at 2^{2}; -tf {0},{1},{3} goes further", task.modulus,
        task.bitLow, task.bitHigh, task.bitLow + 1);
    return true;
  }
  const auto isThisTask = [&](const Report& report) {
    return report.receipt.workLine == item.line.raw && endsLine(task, report.result, settings.run) &&
           (report.result.llSafe || !settings.run.llSafe || task.kind != TaskKind::ll);
  };
  if (std::ranges::any_of(resumed, isThisTask)) { return true; }  // the last run finished it
  for (;;) {
    const std::filesystem::path results = resultsFor(settings, steps.files().number);
    Claim claim = team.claims.take(task.modulus, item.line.raw).value();
    if (!steps.record({item, results, std::move(claim)}, steps.compute(item))) { return false; }
    if (!steps.unfinished.contains(task.modulus)) { return true; }
    item.task.bitLow = steps.unfinished.at(task.modulus).bitLow;
    steps.recorder.drain();
    observer.betweenTasks();
    if (stopRequested()) { return false; }
  }
}

}  // namespace gpuowl::work
