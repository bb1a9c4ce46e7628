#include "work/kinds.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "factor/pm1/pm1.h"
#include "formats/work_line.h"
#include "primality/cert.h"
#include "primality/ll.h"
#include "primality/proof_points.h"
#include "primality/prp.h"

namespace gpuowl::work {

namespace fs = std::filesystem;
using run::RunSettings;

namespace {

void announce(const Task& task, const Result& result) {
  const std::string number =
      fmt::format("{}2^{} - 1", task.knownFactors.empty() ? "" : "the cofactor of ", task.exponent);
  if (!result.prime) { return say("{} is composite, res64 {:016x}", number, result.res64); }
  const std::string news = fmt::format("*** {} IS {}! The savefiles are kept. ***", number,
                                       task.kind == TaskKind::ll ? "PRIME" : "A PROBABLE PRIME");
  const std::string rule(news.size(), '*');
  for (const std::string& line : {rule, news, rule}) { logLine(line); }
}

void removeIfEmpty(const fs::path& folder) {
  if (listFolder(folder).empty()) { removePath(folder); }
}

run::Outcome runTest(const Task& task, const RunSettings& settings, const Equipment& equipment) {
  run::Recovery recovery(equipment.engines(task.exponent));
  if (factor::needsPm1(task, settings)) { return factor::runPm1(task, settings, recovery); }
  Result result = task.kind == TaskKind::ll ? primality::runLl(task.exponent, settings, recovery)
                                            : primality::runPrp(task, settings, recovery);
  recovery.describe(result);
  announce(task, result);
  return {std::move(result), {}};
}

run::Outcome runPm1(const Task& task, const RunSettings& settings, const Equipment& equipment) {
  run::Recovery recovery(equipment.engines(task.exponent));
  return factor::runPm1(task, settings, recovery);
}

run::Outcome runCert(const Task& task, const RunSettings& settings, const Equipment& equipment) {
  run::Recovery recovery(equipment.engines(task.squarings));
  Result result = primality::runCert(task, settings, recovery);
  recovery.describe(result);
  return {std::move(result), {}};
}

void checkFactorsAndBounds(const Task& task, const RunSettings& /*settings*/) {
  primality::checkKnownFactors(task);
  factor::checkBounds(task);
}

void checkCert(const Task& task, const RunSettings& settings) {
  primality::checkCertStartFile(settings, task.exponent);
}

void removeChainFiles(const Task& task, const RunSettings& settings) {
  if (settings.keepFiles) { return; }
  const SaveKind kind = primality::saveKindOf(task);
  const fs::path folder = run::saveFolder(settings, kind, task.exponent);
  const fs::path residues = primality::proofResidueFolder(settings, task.exponent);
  for (const run::SaveEntry& entry : run::listSavefiles(settings, kind, task.exponent)) { removePath(entry.path); }
  for (const fs::path& path : listFolder(folder)) {
    if (path.extension() == ".bad" || path.extension() == ".new") { removePath(path); }
  }
  if (kind == SaveKind::prp && !settings.keepProofResidues) {
    removePath(residues);
    removeIfEmpty(residues.parent_path());
  }
  removeIfEmpty(folder);
}

void cleanUpTest(const Task& task, const Result& result, const RunSettings& settings) {
  factor::cleanUpPm1(task, result, settings);
  if (endsTask(task, result) && !result.prime) { removeChainFiles(task, settings); }
}

void cleanUpCert(const Task& task, const Result& /*result*/, const RunSettings& settings) {
  removePath(primality::certStartFile(settings, task.exponent));
  removeChainFiles(task, settings);
}

fs::path saveFolderOf(const Task& task, const RunSettings& settings) {
  return run::saveFolder(settings, primality::saveKindOf(task), task.exponent);
}

std::vector<fs::path> testFiles(const Task& task, const RunSettings& settings) {
  std::vector<fs::path> paths{saveFolderOf(task, settings)};
  if (task.testsSaved > 0) { paths.push_back(run::saveFolder(settings, SaveKind::pm1, task.exponent)); }
  return paths;
}

std::vector<fs::path> pm1Files(const Task& task, const RunSettings& settings) { return {saveFolderOf(task, settings)}; }

std::vector<fs::path> certFiles(const Task& task, const RunSettings& settings) {
  return {saveFolderOf(task, settings), primality::certStartFile(settings, task.exponent)};
}

// The functions of kinds.h, for one kind.
struct WorkKind {
  TaskKind kind;
  void (*check)(const Task&, const RunSettings&);
  run::Outcome (*run)(const Task&, const RunSettings&, const Equipment&);
  void (*cleanUp)(const Task&, const Result&, const RunSettings&);
  primality::TaskState (*state)(const Task&, const RunSettings&);
  std::vector<fs::path> (*files)(const Task&, const RunSettings&);  // the one with the savefiles first
};

constexpr std::array KINDS{
    WorkKind{TaskKind::prp, checkFactorsAndBounds, runTest, cleanUpTest, primality::taskState, testFiles},
    WorkKind{TaskKind::ll, checkFactorsAndBounds, runTest, cleanUpTest, primality::taskState, testFiles},
    WorkKind{TaskKind::pm1, checkFactorsAndBounds, runPm1, factor::cleanUpPm1, primality::taskState, pm1Files},
    WorkKind{TaskKind::cert, checkCert, runCert, cleanUpCert, primality::taskState, certFiles},
};

const WorkKind& kindOf(const Task& task) {
  const auto* row = std::ranges::find(KINDS, task.kind, &WorkKind::kind);
  if (row == KINDS.end()) { throw InputError(fmt::format("{} is not work for this program", kindName(task.kind))); }
  return *row;
}

// The runs of digits in a name, and zeros after them.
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
    return kindOf(task).run(task, settings, equipment);
  } catch (const Stopped&) { return {}; }
}

run::Outcome runTask(const Task& task, const RunSettings& settings, EngineSource& engines) {
  return runTask(task, settings, {.engines = [&](u64 /*squarings*/) -> EngineSource& { return engines; }});
}

void cleanUp(const Task& task, const Result& result, const RunSettings& settings) {
  kindOf(task).cleanUp(task, result, settings);
}

primality::TaskState taskState(const Task& task, const RunSettings& settings) {
  return kindOf(task).state(task, settings);
}

std::vector<fs::path> taskFiles(const Task& task, const RunSettings& settings) {
  return kindOf(task).files(task, settings);
}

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
