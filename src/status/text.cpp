#include "status/text.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/os.h"
#include "base/paths.h"
#include "base/text.h"
#include "control/result_text.h"
#include "formats/progress_line.h"
#include "formats/work_line.h"

namespace gpuowl::status {

namespace {

constexpr std::size_t MOST_ROWS = 50;
constexpr std::size_t MOST_FINDS = 10;  // but every Mersenne prime

std::string ago(std::time_t time) {
  return formatDuration(static_cast<double>(std::max<std::time_t>(std::time(nullptr) - time, 0))) + " ago";
}

std::string doneText(const run::TaskState& state) {
  return fmt::format("{}{}{:.2f}%", state.stage, state.stage.empty() ? "" : " ",
                     std::floor(state.percent * 100 + 1e-6) / 100);
}

std::vector<std::string> rowOf(const TaskStatus& item, Reader reader) {
  const run::TaskState& state = item.state;
  return {std::to_string(item.task.exponent),
          std::string(kindName(item.task.kind)),
          std::string(activityName(item.activity)),
          doneText(state),
          item.microsPerIteration ? fmt::format("{:.0f}", *item.microsPerIteration) : "-",
          std::to_string(state.errors),
          item.secondsLeft ? (reader == Reader::person ? formatDuration : formatEta)(*item.secondsLeft) : "-",
          item.finish ? fmt::format("{:%Y-%m-%d %H:%M}", os::localTime(*item.finish)) : "-",
          state.proofBytes > 0 ? bytesText(state.proofBytes) : "-",
          item.place.empty() ? "-" : item.place};
}

std::string copyState(const FolderStatus& status) {
  return !status.running ? "not running" : status.stalled() ? "stalled" : status.paused() ? "paused" : "running";
}

std::string copyLine(const FolderStatus& status) {
  std::string line = fmt::format("gpuowl is {} in {}", copyState(status), pathText(status.folder));
  if (status.frozen) { return line + ": it was last heard of " + ago(status.live->time); }
  if (!status.live) { return line; }
  const std::string& reason = status.live->pauseReason;
  if (!reason.empty()) { line += (status.paused() ? " " : ", and about to pause ") + reason; }
  return line + (status.live->finishing ? "; it exits after the tasks under way" : "");
}

std::string workerLine(const FolderStatus& status, const control::LiveWorker& worker) {
  const bool hasTask = std::ranges::any_of(
      status.tasks, [&](const TaskStatus& item) { return item.running && item.task.exponent == worker.task.exponent; });
  std::string line = "On " + worker.device + ": ";
  line +=
      hasTask ? fmt::format("{}, last progress {}", worker.task.exponent, ago(worker.task.lastProgress)) : "no task";
  if (worker.stalled) { line += "; stalled"; }
  if (const std::string reading = control::readingText(worker.reading); !reading.empty()) { line += "; " + reading; }
  return line + (worker.share < 1 ? fmt::format("; throttled to {:.0f}%", 100 * worker.share) : "");
}

std::string claimLine(const TaskStatus& item) {
  std::string line = fmt::format("  {} {} {}, {}", item.task.exponent, kindName(item.task.kind),
                                 activityName(item.activity), doneText(item.state));
  if (item.lastProgress) { line += ", last progress " + ago(*item.lastProgress); }
  return item.device.empty() ? line : line + " on " + item.device;
}

void addTroubles(const FolderStatus& status, const std::string& where, std::vector<std::string>& lines) {
  for (const control::CardErrors& card : status.cardErrors) {
    lines.push_back(fmt::format("{}{}{}; the last {}{}", card.rising ? "Warning: " : "History: ", where, card.counts(),
                                ago(card.last), card.advice()));
  }
  for (const std::string& problem : status.problems) {
    lines.push_back(fmt::format("Cannot run {}{}", where, problem));
  }
}

std::string aligned(const Table& rows) {
  std::vector<std::size_t> widths(rows.empty() ? 0 : rows[0].size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) { widths[i] = std::max(widths[i], row[i].size()); }
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += fmt::format("{}{:>{}}", i > 0 ? "  " : "", row[i], widths[i]);
    }
    text += '\n';
  }
  return text;
}

// Leaves out the columns that matter least, until the rest fit.
std::string fitted(Table rows, std::size_t width) {
  for (const std::string_view heading : {"Proof disk", "Line", "Finish"}) {
    if (rows.empty() || aligned(rows).find('\n') <= width) { break; }
    const auto column = std::ranges::find(rows[0], heading) - rows[0].begin();
    for (auto& row : rows) { row.erase(row.begin() + column); }
  }
  return aligned(rows);
}

std::string joined(const std::vector<std::string>& lines) {
  return lines.empty() ? "" : fmt::format("{}\n", fmt::join(lines, "\n"));
}

}  // namespace

Table taskTable(const FolderStatus& status, Reader reader) {
  if (status.tasks.empty()) { return {}; }
  Table rows{{"Exponent", "Work", "State", "Done", "us/it", "Errors", "Left", "Finish", "Proof disk", "Line"}};
  for (const TaskStatus& item : status.tasks) {
    if (rows.size() <= MOST_ROWS || item.running) { rows.push_back(rowOf(item, reader)); }
  }
  return rows;
}

std::vector<std::string> poolLines(const FolderStatus& status) {
  std::vector<std::string> lines;
  for (const FolderStatus& other : status.pool) {
    lines.push_back(
        fmt::format("{} {}{}: {}. Tasks: {}. {}", other.isPool ? "Pool" : "Worker", pathText(other.folder),
                    other.host.empty() ? "" : " on " + other.host,
                    other.isPool && !other.running ? "its lines wait for a worker" : copyState(other), other.taskCount,
                    other.isInReach ? fmt::format("Results: {}.", other.results) : "Its folder is out of reach."));
    // A worker's claims are its lines; the pool's own lines are nobody's yet.
    std::size_t shown = 0;
    for (const TaskStatus& item : other.tasks) {
      if ((!other.isPool || item.activity != Activity::queued) && ++shown <= MOST_ROWS) {
        lines.push_back(claimLine(item));
      }
    }
    if (!other.isPool && !other.running && other.taskCount > 0) {
      lines.push_back(other.isInReach
                          ? fmt::format("  The next free worker takes over the pool's lines and the half-done ones; "
                                        "-reclaim {} takes all",
                                        pathText(other.folder))
                          : "  These wait for it, or for a worker that has its folder");
    }
  }
  return lines;
}

Table resultTable(const FolderStatus& status) {
  if (status.lastResults.empty()) { return {}; }
  Table rows{{"Time (UTC)", "Exponent", "Work", "Result", "Res64", "Errors"}};
  for (const ReportedResult& reported : status.lastResults) {
    const Result& result = reported.result;
    rows.push_back({reported.timestamp, std::to_string(reported.task.exponent), std::string(kindName(result.kind)),
                    (isTest(result.kind) && !reported.task.knownFactors.empty() ? "its cofactor " : "") +
                        control::verdictText(reported),
                    isTest(result.kind) ? fmt::format("{:016x}", result.res64) : "-",
                    std::to_string(result.errors.total())});
  }
  return rows;
}

std::vector<std::string> findLines(const FolderStatus& status) {
  const std::vector<ReportedResult> finds = allFinds(status);
  const auto isMersennePrime = [](const ReportedResult& find) {
    return find.result.prime && find.task.knownFactors.empty();
  };
  const auto primes = static_cast<std::size_t>(std::ranges::count_if(finds, isMersennePrime));
  const std::size_t older = finds.size() - std::min(finds.size(), primes + MOST_FINDS);
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < finds.size() - older; ++i) {
    const std::string sentence = control::resultSentence(finds[i]);
    lines.push_back(finds[i].result.prime ? fmt::format("*** {}! ***", sentence) : "Found: " + sentence);
  }
  if (older > 0) { lines.push_back(fmt::format("Found before those: {} more, which -status -json lists", older)); }
  return lines;
}

std::vector<std::string> statusSummary(const FolderStatus& status) {
  std::vector<std::string> lines{copyLine(status)};
  if (status.live) {
    for (const control::LiveWorker& worker : status.live->workers) { lines.push_back(workerLine(status, worker)); }
  }
  lines.push_back(fmt::format(
      "Tasks: {}{}. Results: {}.", status.taskCount,
      status.tasks.size() > MOST_ROWS ? fmt::format(" (-json lists {})", status.tasks.size()) : "", status.results));
  lines.push_back(fmt::format("Proofs need {} more disk; {} is free{}.", bytesText(status.proofBytesNeeded),
                              bytesText(status.freeBytes),
                              status.proofBytesNeeded > status.freeBytes ? ", so their power will be lowered" : ""));
  addTroubles(status, "", lines);
  for (const FolderStatus& other : status.pool) { addTroubles(other, "in " + pathText(other.folder) + ", ", lines); }
  return lines;
}

std::string statusText(const FolderStatus& status, std::size_t terminalColumns) {
  const std::string tasks = terminalColumns == 0 ? aligned(taskTable(status, Reader::pipe))
                                                 : fitted(taskTable(status, Reader::person), terminalColumns);
  std::vector<std::string> parts{joined(findLines(status)), tasks, joined(statusSummary(status)),
                                 joined(poolLines(status))};
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, "\n"));
}

}  // namespace gpuowl::status
