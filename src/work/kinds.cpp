#include "work/kinds.h"

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/text.h"
#include "factor/pm1/pm1.h"
#include "machine/machine.h"
#include "primality/cert.h"
#include "primality/test.h"
#include "trial/trial.h"

namespace gpuowl::work {

namespace fs = std::filesystem;
using run::RunSettings;

namespace {

// A test, Cert work or P-1.
run::Outcome runOnEngine(const Task& task, const RunSettings& settings, const Equipment& equipment) {
  const u64 squarings = task.kind == TaskKind::cert ? task.squarings : task.exponent;
  run::Recovery recovery(equipment.engines(squarings), task.exponent, settings);
  const auto runStep = factor::needsPm1(task, settings) ? factor::runPm1 : primality::runTest;
  return run::untilStopped(recovery, [&] { return runStep(task, settings, recovery); });
}

void checkTestAndPm1(const Task& task, const RunSettings& settings) {
  primality::checkTest(task, settings);
  factor::checkBounds(task);
}

void cleanUpTrial(const Task& task, const Result& result, const RunSettings& settings) {
  trial::cleanUp({task.exponent, result.bitLow, result.bitHigh}, settings);
}

void cleanUpTestAndPm1(const Task& task, const Result& result, const RunSettings& settings) {
  if (result.kind == TaskKind::tf) { cleanUpTrial(task, result, settings); }
  if (result.kind == TaskKind::tf && !endsTask(task, result)) { return; }
  factor::cleanUpPm1(task, result, settings);
  primality::cleanUpTest(task, result, settings);
}

std::vector<fs::path> pm1Files(const Task& task, const RunSettings& settings) {
  return {run::saveFolder(settings, factor::pm1SaveId(task))};
}

std::vector<fs::path> testFiles(const Task& task, const RunSettings& settings) {
  std::vector<fs::path> paths{run::saveFolder(settings, primality::saveIdOf(task, settings))};
  if (task.testsSaved > 0) { paths.push_back(pm1Files(task, settings).front()); }
  return paths;
}

void checkTrial(const Task& task, const RunSettings& /*settings*/) { trial::checkTask(task); }

run::Outcome runTrial(const Task& task, const RunSettings& settings, const Equipment& equipment) {
  if (equipment.machine == nullptr || !equipment.machine->usesDevice()) { return trial::runTrial(task, settings, {}); }
  return trial::runTrial(task, settings, [&] { return equipment.machine->card(); });
}

std::vector<fs::path> trialFiles(const Task& task, const RunSettings& settings) {
  return {trial::checkpointFile(trial::rangeOf(task), settings)};
}

// The trial factoring that a test's line says it lacks.
std::optional<Task> missingTrial(const Task& test) {
  const u32 target = trial::targetBits(test.exponent);
  if (!isTest(test.kind) || test.factoredBits >= target) { return {}; }
  return Task{.kind = TaskKind::tf,
              .exponent = test.exponent,
              .knownFactors = test.knownFactors,
              .bitLow = static_cast<u32>(test.factoredBits),
              .bitHigh = target};
}

// Under -tfFirst that comes before the test, unless the test has begun.
std::optional<Task> trialBefore(const Task& test, const RunSettings& settings) {
  const std::optional<Task> missing = settings.trialFirst ? missingTrial(test) : std::nullopt;
  return missing && primality::taskState(test, settings).iteration == 0 ? missing : std::nullopt;
}

// The functions of kinds.h, for one kind.
struct WorkKind {
  TaskKind kind;
  void (*check)(const Task&, const RunSettings&);
  run::Outcome (*run)(const Task&, const RunSettings&, const Equipment&);
  void (*cleanUp)(const Task&, const Result&, const RunSettings&);
  run::TaskState (*state)(const Task&, const RunSettings&);
  std::vector<fs::path> (*files)(const Task&, const RunSettings&);  // the one with the savefiles first
  fs::path (*startFile)(const RunSettings&, u64 exponent) = nullptr;
  bool runsFirst = false;
  bool makesProof = false;
};

constexpr std::array KINDS{
    WorkKind{.kind = TaskKind::prp,
             .check = checkTestAndPm1,
             .run = runOnEngine,
             .cleanUp = cleanUpTestAndPm1,
             .state = factor::stateWithPm1,
             .files = testFiles,
             .makesProof = true},
    WorkKind{.kind = TaskKind::ll,
             .check = checkTestAndPm1,
             .run = runOnEngine,
             .cleanUp = cleanUpTestAndPm1,
             .state = factor::stateWithPm1,
             .files = testFiles},
    WorkKind{.kind = TaskKind::pm1,
             .check = checkTestAndPm1,
             .run = runOnEngine,
             .cleanUp = factor::cleanUpPm1,
             .state = factor::stateWithPm1,
             .files = pm1Files},
    WorkKind{.kind = TaskKind::cert,
             .check = primality::checkTest,
             .run = runOnEngine,
             .cleanUp = primality::cleanUpTest,
             .state = primality::taskState,
             .files = testFiles,
             .startFile = primality::certStartFile,
             .runsFirst = true},
    WorkKind{.kind = TaskKind::tf,
             .check = checkTrial,
             .run = runTrial,
             .cleanUp = cleanUpTrial,
             .state = trial::taskState,
             .files = trialFiles},
};

const WorkKind& kindOf(const Task& task) { return rowOf(task.kind, KINDS); }

// The exponent in the name of a task's file or folder, and then a TF checkpoint's bit levels. 0 for any that it lacks.
std::array<u64, 3> numbersIn(std::string name) {
  if (name.starts_with("pm1-")) { name.erase(0, 4); }
  std::ranges::replace_if(
      name, [](char c) { return c < '0' || c > '9'; }, ' ');
  std::array<u64, 3> numbers{};
  std::size_t count = 0;
  for (const std::string_view word : split(name, ' ')) {
    if (!word.empty() && count < numbers.size()) { numbers[count++] = toWhole(word).value_or(0); }
  }
  return numbers;
}

}  // namespace

void checkTask(const Task& task, const RunSettings& settings) { kindOf(task).check(task, settings); }

run::Outcome runTask(const Task& task, const RunSettings& settings, const Equipment& equipment) {
  checkTask(task, settings);
  try {
    const Task step = trialBefore(task, settings).value_or(task);
    return kindOf(step).run(step, settings, equipment);
  } catch (const Stopped&) { return {}; }  // while plans were timed
}

void cleanUp(const Task& task, const Result& result, const RunSettings& settings) {
  kindOf(task).cleanUp(task, result, settings);
}

run::TaskState taskState(const Task& task, const RunSettings& settings) {
  run::TaskState state = kindOf(task).state(task, settings);
  if (const auto first = trialBefore(task, settings)) {
    const run::TaskState begun = trial::taskState(*first, settings);
    state.stage = begun.stage;
    state.percent = begun.percent;
  }
  return state;
}

std::vector<fs::path> taskFiles(const Task& task, const RunSettings& settings) {
  std::vector<fs::path> paths = kindOf(task).files(task, settings);
  if (const auto first = missingTrial(task)) { paths.push_back(trialFiles(*first, settings).front()); }
  return paths;
}

std::optional<fs::path> startFile(const Task& task, const fs::path& folder) {
  const auto nameIn = kindOf(task).startFile;
  if (nameIn == nullptr) { return {}; }
  RunSettings settings;
  settings.dir = folder;
  return nameIn(settings, task.exponent);
}

bool runsFirst(const Task& task) { return kindOf(task).runsFirst; }

bool makesProof(const Task& task) { return kindOf(task).makesProof; }

std::vector<Task> savedTasks(const RunSettings& settings) {
  std::vector<Task> tasks;
  for (const fs::path& path : listFolder(settings.dir)) {
    const auto [exponent, low, high] = numbersIn(pathText(path.filename()));
    for (const WorkKind& row : KINDS) {
      const Task task{
          .kind = row.kind, .exponent = exponent, .bitLow = static_cast<u32>(low), .bitHigh = static_cast<u32>(high)};
      if (row.files(task, settings).front().filename() == path.filename()) { tasks.push_back(task); }
    }
  }
  return tasks;
}

}  // namespace gpuowl::work
