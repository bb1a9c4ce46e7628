#include "status/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/errors.h"
#include "base/files.h"
#include "base/text.h"
#include "formats/progress_line.h"
#include "formats/work_line.h"
#include "work/locks.h"
#include "work/queue.h"
#include "work/work_file.h"
#include "work/worker_files.h"

namespace gpuowl::status {

namespace fs = std::filesystem;

namespace {

constexpr u64 LOG_TAIL_BYTES = 1 << 16;
constexpr u64 RESULTS_TAIL_BYTES = u64{64} << 20;
constexpr std::size_t MOST_PROBLEMS = 20;

class Survey {
 public:
  explicit Survey(const work::WorkSettings& workSettings) : settings(workSettings) {
    status.folder = pathText(fs::current_path());
    status.freeBytes = freeBytes(settings.run.tmpDir);
    if (const auto lines = work::FolderLock::linesInHand()) {
      status.running = true;
      for (const work::WorkItem& item : work::queueOf({}, TextFile(*lines), false, [](auto...) {})) {
        inHand.push_back(item.task);
      }
    }
    const std::vector<work::WorkerFiles> workers = work::WorkerFiles::present();
    for (const work::WorkerFiles& files : workers) { readLog(files.log); }
    for (const work::WorkerFiles& files : workers) {
      addWorkFile(files.work);
      if (settings.results.empty()) { countResults(files.results); }
    }
    if (!settings.results.empty()) { countResults(settings.results); }
    addUnlisted();
  }

  FolderStatus status;

 private:
  // A result ends a task, so only the lines after the last one count.
  void readLog(const fs::path& file) {
    const std::string text = readTail(file, LOG_TAIL_BYTES);
    const std::size_t lastResult = text.rfind("\"worktype\"");
    for (const std::string_view line : split(std::string_view(text).substr(lastResult + 1), '\n')) {
      const auto progress = parseProgressLine(line);
      if (progress && progress->time >= lastLines[progress->exponent].time) {
        lastLines[progress->exponent] = *progress;
      }
    }
  }

  void countResults(const fs::path& file) {
    const std::string text = readTail(file, RESULTS_TAIL_BYTES);
    status.results += std::ranges::count_if(split(text, '\n'), [](auto line) { return line.starts_with('{'); });
  }

  void addWorkFile(const fs::path& file) {
    const auto placeOf = [&](std::size_t index) { return fmt::format("{}:{}", pathText(file), index + 1); };
    const auto complain = [&](std::size_t index, std::string_view cause) {
      if (status.problems.size() < MOST_PROBLEMS) {
        status.problems.push_back(fmt::format("{}: {}", placeOf(index), cause));
      }
    };
    std::vector<TaskStatus> tasks;
    for (const work::WorkItem& item :
         work::queueOf(file, TextFile::read(file, work::MAX_WORK_FILE_BYTES), settings.smallest, complain)) {
      try {
        checkExponent(item.task.exponent);
        work::checkTask(item.task, settings.run);
        tasks.push_back(describe(item.task, placeOf(item.index)));
      } catch (const InputError& error) { complain(item.index, error.what()); }
    }
    std::stable_partition(tasks.begin(), tasks.end(), std::mem_fn(&TaskStatus::running));
    addWorker(std::move(tasks));
  }

  // Tasks from -prp and -ll: running, or known by their folder of savefiles.
  void addUnlisted() {
    while (!inHand.empty()) { addWorker({describe(Task(inHand.back()), "")}); }
    for (const fs::path& path : listFolder(".")) {
      const std::string name = pathText(path.filename());
      Task task;
      task.kind = name.starts_with("ll-") ? TaskKind::ll : TaskKind::prp;
      task.exponent = toWhole(name.substr(task.kind == TaskKind::ll ? 3 : 0)).value_or(0);
      const auto isListed = [&](const TaskStatus& other) { return other.task.exponent == task.exponent; };
      // A finished test has no progress line after its result.
      if (!lastLines.contains(task.exponent) || std::ranges::any_of(status.tasks, isListed)) { continue; }
      addWorker({describe(task, "")});
    }
  }

  TaskStatus describe(const Task& task, std::string place) {
    TaskStatus item;
    item.task = task;
    item.place = std::move(place);
    item.running = std::erase_if(inHand, [&](const Task& other) { return sameWork(task, other); }) > 0;
    primality::TaskState& state = item.state = primality::taskState(task, settings.run);
    if (state.iteration > 0 && state.seconds > 0) { item.microsPerIteration = 1e6 * state.seconds / state.iteration; }

    const auto found = lastLines.find(task.exponent);
    const ProgressLine* line =
        found != lastLines.end() && (item.running || state.iteration > 0) ? &found->second : nullptr;
    if (line != nullptr && line->microsPerIteration) { item.microsPerIteration = line->microsPerIteration; }
    if (line != nullptr && line->tag.starts_with('P')) {
      item.stage = line->tag;
      item.percent = line->percent;
      if (task.kind == TaskKind::pm1) { item.secondsLeft = line->secondsLeft; }
      return item;
    }
    if (line != nullptr && item.running) { state.iteration = std::max(state.iteration, line->iteration); }
    state.iteration = std::min(state.iteration, state.total);
    if (state.total > 0) { item.percent = 100.0 * state.iteration / state.total; }
    return item;
  }

  // Adds the tasks that one worker runs in this order.
  void addWorker(std::vector<TaskStatus> tasks) {
    std::optional<double> secondsPerBit;  // of one iteration
    std::time_t clock = std::time(nullptr);
    bool clockKnown = true;
    u64 proofBytes = 0;
    for (TaskStatus& item : tasks) {
      const primality::TaskState& state = item.state;
      if (item.microsPerIteration) { secondsPerBit = *item.microsPerIteration / 1e6 / item.task.exponent; }
      if (secondsPerBit && !item.secondsLeft && state.total > 0) {
        item.secondsLeft = std::min(1e11, *secondsPerBit * item.task.exponent * (state.total - state.iteration));
      }
      clockKnown = clockKnown && item.secondsLeft;
      if (clockKnown) { item.finish = clock += static_cast<std::time_t>(*item.secondsLeft); }
      proofBytes = std::max(proofBytes, state.proofBytes - state.proofBytesStored);
      status.tasks.push_back(std::move(item));
    }
    status.proofBytesNeeded += proofBytes;
  }

  const work::WorkSettings& settings;
  std::vector<Task> inHand;               // running, and not yet found in a work file
  std::map<u64, ProgressLine> lastLines;  // by exponent
};

}  // namespace

FolderStatus folderStatus(const work::WorkSettings& settings) { return Survey(settings).status; }

}  // namespace gpuowl::status
