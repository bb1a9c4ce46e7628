#include "work/kinds.h"

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/text.h"
#include "factor/batch/batches.h"
#include "factor/batch/files.h"
#include "factor/pm1/files.h"
#include "factor/pm1/pm1.h"
#include "machine/machine.h"
#include "primality/cert.h"
#include "primality/test.h"
#include "trial/checkpoint.h"
#include "trial/trial.h"

namespace gpuowl::work {

namespace fs = std::filesystem;
using run::RunSettings;

namespace {

using Files = std::vector<fs::path>;

run::Outcome withRecovery(const Task& task, const RunSettings& settings, const Equipment& equipment,
                          const std::function<run::Outcome(run::Recovery&)>& work) {
  const u64 squarings = task.kind == TaskKind::cert ? task.squarings : task.modulus.exponent;
  run::Recovery recovery(equipment.engines(squarings), task.modulus, settings);
  return run::untilStopped(recovery, [&] { return work(recovery); });
}

template <run::Outcome (*RUN)(const Task&, const RunSettings&, run::Recovery&)>
run::Outcome runOnEngine(const Task& task, const RunSettings& settings, const Equipment& equipment) {
  return withRecovery(task, settings, equipment,
                      [&](run::Recovery& recovery) { return RUN(task, settings, recovery); });
}

run::Outcome runTest(const Task& task, const RunSettings& settings, const Equipment& equipment) {
  return withRecovery(task, settings, equipment, [&](run::Recovery& recovery) {
    return primality::runTest(task, equipment.earlierResults, settings, recovery);
  });
}

// The trial factoring that a line asks for, or that a test's line says it lacks.
std::optional<Task> trialOf(const Task& line) {
  if (line.kind == TaskKind::tf) { return line; }
  const u32 target = trial::targetBits(line.modulus.exponent);
  if (!isTest(line.kind) || line.modulus.isFermat() || line.factoredBits >= target) { return {}; }
  return Task{.kind = TaskKind::tf,
              .modulus = line.modulus,
              .knownFactors = line.knownFactors,
              .bitLow = static_cast<u32>(line.factoredBits),
              .bitHigh = target};
}

Task nextLevels(const Task& line, const RunSettings& settings) { return trial::nextLevels(*trialOf(line), settings); }

// Before a test: under -tfFirst unless the test has begun, and in any case once it has found a factor.
bool isTrialDue(const Task& line, const RunSettings& settings) {
  return line.kind == TaskKind::tf || trial::findsSoFar(nextLevels(line, settings), settings) ||
         (settings.trialFirst && primality::taskState(line, settings).iteration == 0);
}

run::Outcome runTrial(const Task& line, const RunSettings& settings, const Equipment& equipment) {
  trial::SearcherSource host;
  return trial::runTrial(nextLevels(line, settings), settings,
                         equipment.machine != nullptr ? equipment.machine->searchers() : host);
}

void addTrialState(const Task& line, const RunSettings& settings, run::TaskState& state) {
  const run::TaskState own = trial::taskState(nextLevels(line, settings), settings);
  state.stage = own.stage;
  state.percent = own.percent;
  if (line.kind == TaskKind::tf) { state.seconds = own.seconds; }
}

// One kind of step. Each function gets the whole line.
struct WorkKind {
  TaskKind kind;
  void (*check)(const Task&, const RunSettings&);
  bool (*isDue)(const Task&, const RunSettings&);
  run::Outcome (*run)(const Task&, const RunSettings&, const Equipment&);
  void (*cleanUp)(const Task&, const Result&, const RunSettings&);
  void (*addState)(const Task&, const RunSettings&, run::TaskState&);  // to that of the steps after it
  fs::path (*savefiles)(const Task&, const RunSettings&);
  fs::path (*startFile)(const RunSettings&, Modulus modulus) = nullptr;
  bool runsFirst = false;
  bool makesProof = false;
};

constexpr WorkKind testKind(TaskKind kind) {
  return {kind,
          primality::checkTest,
          [](const Task&, const RunSettings&) { return true; },
          runTest,
          primality::cleanUpTest,
          [](const Task& line, const RunSettings& settings, run::TaskState& state) {
            state = primality::taskState(line, settings);
          },
          [](const Task& line, const RunSettings& settings) {
            return run::saveFolder(settings, primality::saveIdOf(line, settings));
          },
          kind == TaskKind::cert ? primality::certStartFile : nullptr,
          kind == TaskKind::cert,
          kind == TaskKind::prp};
}

void checkFactoring(const Task& line, const RunSettings& settings) {
  primality::checkTest(line, settings);
  factor::checkBounds(line);
}

constexpr WorkKind batchKind(TaskKind kind) {
  return {kind,
          checkFactoring,
          [](const Task&, const RunSettings&) { return true; },
          runOnEngine<factor::runBatches>,
          factor::cleanUpBatches,
          factor::addBatchState,
          [](const Task& line, const RunSettings& settings) {
            return run::saveFolder(settings, factor::batchSaveId(line));
          }};
}

constexpr std::array KINDS{
    testKind(TaskKind::prp),
    testKind(TaskKind::ll),
    testKind(TaskKind::cert),
    batchKind(TaskKind::ecm),
    batchKind(TaskKind::pp1),
    WorkKind{
        .kind = TaskKind::pm1,
        .check = checkFactoring,
        .isDue = factor::needsPm1,
        .run = runOnEngine<factor::runPm1>,
        .cleanUp = factor::cleanUpPm1,
        .addState = factor::addPm1State,
        .savefiles = [](const Task& line,
                        const RunSettings& settings) { return run::saveFolder(settings, factor::pm1SaveId(line)); }},
    WorkKind{.kind = TaskKind::tf,
             .check = [](const Task& line, const RunSettings&) { trial::checkTask(*trialOf(line)); },
             .isDue = isTrialDue,
             .run = runTrial,
             .cleanUp = [](const Task& line, const Result& result,
                           const RunSettings& settings) { trial::cleanUp(line.modulus, result, settings); },
             .addState = addTrialState,
             .savefiles =
                 [](const Task& line, const RunSettings& settings) {
                   return trial::checkpointFile(trial::rangeOf(*trialOf(line)), settings);
                 }},
};
static_assert(hasEveryKind(KINDS));

const WorkKind& rowOf(TaskKind kind) { return *std::ranges::find(KINDS, kind, &WorkKind::kind); }

// In the order of running. The last is of the line's own kind.
std::vector<const WorkKind*> stepsOf(const Task& line) {
  std::vector<const WorkKind*> steps;
  if (isTest(line.kind) && trialOf(line)) { steps.push_back(&rowOf(TaskKind::tf)); }
  if (isTest(line.kind) && line.testsSaved > 0) { steps.push_back(&rowOf(TaskKind::pm1)); }
  steps.push_back(&rowOf(line.kind));
  return steps;
}

// The number in the name of a task's file or folder, and the bit levels that follow it in a TF checkpoint's.
struct NameParts {
  Modulus modulus;
  u32 bitLow = 0;
  u32 bitHigh = 0;
};

NameParts numbersIn(const std::string& name) {
  const std::string hyphenated = replaced(name, "_", "-");
  const std::vector<std::string_view> words = split(hyphenated, '-');
  const auto level = [&](std::size_t i) {
    return static_cast<u32>(i < words.size() ? toWhole(words[i]).value_or(0) : 0);
  };
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (const auto modulus = Modulus::named(words[i])) { return {*modulus, level(i + 1), level(i + 2)}; }
  }
  return {};
}

}  // namespace

void checkTask(const Task& task, const RunSettings& settings) {
  for (const WorkKind* step : stepsOf(task)) { step->check(task, settings); }
}

run::Outcome runTask(const Task& task, const RunSettings& settings, const Equipment& equipment) try {
  checkTask(task, settings);
  for (const WorkKind* step : stepsOf(task)) {
    if (!step->isDue(task, settings)) { continue; }
    if (run::Outcome outcome = step->run(task, settings, equipment); !outcome.isSkipped) { return outcome; }
  }
  throw std::logic_error("a line's last step was skipped");
} catch (const Stopped&) { return {}; }  // while plans were timed

bool endsLine(const Task& task, const Result& result, const RunSettings& settings) {
  if (task.kind != TaskKind::tf) { return endsTask(task, result); }
  return (result.rangeComplete && result.bitHigh >= task.bitHigh) ||
         (!result.factors.empty() && settings.afterFactor != run::AfterFactor::goOn);
}

void cleanUp(const Task& task, const Result& result, const RunSettings& settings) {
  for (const WorkKind* step : stepsOf(task)) {
    if (step->kind == result.kind || endsTask(task, result)) { step->cleanUp(task, result, settings); }
  }
}

run::TaskState taskState(const Task& task, const RunSettings& settings) {
  run::TaskState state;
  std::vector<const WorkKind*> steps = stepsOf(task);
  std::ranges::reverse(steps);
  for (const WorkKind* step : steps) {
    if (step->isDue(task, settings)) { step->addState(task, settings, state); }
  }
  return state;
}

Files taskFiles(const Task& task, const RunSettings& settings) {
  Files paths;
  for (const WorkKind* step : stepsOf(task)) { paths.push_back(step->savefiles(task, settings)); }
  return paths;
}

Files levelFiles(const Task& task, const RunSettings& settings) {
  Files paths;
  for (const Task& levels : savedTasks(settings, task.modulus.name() + '_')) {
    if (resumesLevels(task, levels)) { paths.push_back(taskFiles(levels, settings).front()); }
  }
  return paths;
}

bool resumesLevels(const Task& task, const Task& levels) {
  const std::optional<Task> whole = trialOf(task);
  return whole && whole->modulus == levels.modulus && whole->bitLow <= levels.bitLow &&
         levels.bitHigh <= whole->bitHigh;
}

std::vector<ReportedResult> unreportedFinds(const RunSettings& settings) {
  std::vector<ReportedResult> finds;
  for (const char* letter : {"M", "W"}) {
    for (const Task& levels : savedTasks(settings, letter)) {
      const auto result = levels.kind == TaskKind::tf ? trial::findsSoFar(levels, settings) : std::nullopt;
      if (result) { finds.push_back({levels, *result, ""}); }
    }
  }
  return finds;
}

std::optional<fs::path> startFile(const Task& task, const fs::path& folder) {
  const auto nameIn = rowOf(task.kind).startFile;
  if (nameIn == nullptr) { return {}; }
  RunSettings settings;
  settings.dir = folder;
  return nameIn(settings, task.modulus);
}

bool runsFirst(TaskKind kind) { return rowOf(kind).runsFirst; }

bool makesProof(const Task& task) { return rowOf(task.kind).makesProof; }

std::vector<Task> savedTasks(const RunSettings& settings, std::string_view prefix) {
  std::vector<Task> tasks;
  for (const fs::path& path : listFolder(settings.dir, prefix)) {
    const auto [modulus, low, high] = numbersIn(pathText(path.filename()));
    const std::optional<Task> owner = factor::batchTaskIn(path);
    for (const WorkKind& row : KINDS) {
      const Task task = owner && owner->kind == row.kind
                            ? *owner
                            : Task{.kind = row.kind, .modulus = modulus, .bitLow = low, .bitHigh = high};
      if (modulus.exponent != 0 && row.savefiles(task, settings).filename() == path.filename()) {
        tasks.push_back(task);
      }
    }
  }
  return tasks;
}

std::set<Modulus> savedModuli(const fs::path& folder) {
  std::set<Modulus> moduli;
  for (const fs::path& path : listFolder(folder)) { moduli.insert(numbersIn(pathText(path.filename())).modulus); }
  return moduli;
}

}  // namespace gpuowl::work
