#include "primality/test.h"

#include <algorithm>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/result_line.h"
#include "primality/cert.h"
#include "primality/ll.h"
#include "primality/proof_folders.h"
#include "primality/proof_points.h"
#include "primality/proof_release.h"
#include "primality/prp.h"
#include "run/meter.h"
#include "run/other_programs.h"

namespace gpuowl::primality {

namespace fs = std::filesystem;

namespace {

struct TestKind {
  std::optional<Result> (*run)(const Task&, const run::RunSettings&, run::Recovery&);
  run::SaveId (*saveId)(const Task&, const run::RunSettings&);
  u64 iterations;
};

TestKind kindOf(const Task& task) {
  const u64 p = task.modulus.exponent;
  switch (task.kind) {
    case TaskKind::prp: return {runPrp, [](const Task& line, const run::RunSettings&) { return prpSaveId(line); }, p};
    case TaskKind::ll:
      return {runLl, [](const Task& line, const run::RunSettings&) { return llSaveId(line.modulus.exponent); }, p - 2};
    case TaskKind::cert: return {runCert, certSaveId, task.squarings};
    case TaskKind::pm1:
    case TaskKind::pp1:
    case TaskKind::ecm:
    case TaskKind::tf: break;
  }
  throw std::logic_error("not a primality test");
}

// An empty file.
fs::path reportedMark(const run::RunSettings& settings, const run::SaveId& id) {
  return run::saveFolder(settings, id) / "reported";
}

// Whether kept savefiles are those of a test that lacked one of the task's factors, and no result has them all.
bool keptRunServes(const Task& task, EarlierResults earlier, const run::RunSettings& settings) {
  return mayReuseTest(task) && isReported(task, settings) && !resultsWithFewerFactors(task, earlier).empty();
}

// This reads all the results, as the folder may be another worker's.
bool isCalledPrime(const Task& task, const fs::path& folder) {
  bool isPrime = false;
  for (const fs::path& path : listFolder(folder, "results")) {
    if (path.extension() != ".txt") { continue; }
    forEachLine(path, 0, [&](std::string_view line, u64 /*offset*/) {
      if (modulusInResult(line) != task.modulus) { return; }
      try {
        const Result result = parseResultLine(line).result;
        isPrime = isPrime || (result.kind == task.kind && result.prime);
      } catch (const InputError&) {}  // people add notes of their own
    });
  }
  return isPrime;
}

// Release 1 left no mark beside a prime's savefiles. Only later releases write the field `stalls`, so a finished
// savefile without it counts as reported when a results file calls the number prime.
bool isPrimeOfRelease1(const Task& task, const run::RunSettings& settings, const run::SaveId& id) try {
  const std::vector<run::SaveEntry> files = run::listSavefiles(settings, id);
  if (files.empty() || !files.front().header) { return false; }
  const SaveHeader& newest = *files.front().header;
  return newest.iteration + newest.block + 1 >= kindOf(task).iterations &&
         !run::readSavefile(files.front().path, id).trailer.contains("stalls") && isCalledPrime(task, settings.dir);
} catch (const InputError&) { return false; }

void removeFiles(const run::RunSettings& settings, const run::SaveId& id) {
  run::removeSavefiles(settings, id);
  removePath(reportedMark(settings, id));
  if (id.kind == SaveKind::prp) {
    if (!settings.keepProofResidues) { removeProofResidues(settings, id.modulus); }
    forgetProofResidueFolders(settings, id.modulus);
  }
  run::tidySaveFolder(settings, id);
}

}  // namespace

void checkTest(const Task& task, const run::RunSettings& settings) {
  checkKnownFactors(task);
  if (task.kind == TaskKind::cert) { checkCertStartFile(settings, task.modulus); }
}

run::SaveId saveIdOf(const Task& task, const run::RunSettings& settings) { return kindOf(task).saveId(task, settings); }

bool isReported(const Task& task, const run::RunSettings& settings) {
  if (settings.dir.empty()) { return false; }
  const run::SaveId id = saveIdOf(task, settings);
  return fileSize(reportedMark(settings, id)) || isPrimeOfRelease1(task, settings, id);
}

void setReportedRunAside(const Task& task, const run::RunSettings& settings) {
  if (!isReported(task, settings)) { return; }
  const run::SaveId id = saveIdOf(task, settings);
  fs::path aside;
  for (int number = 1; aside.empty() || !listFolder(aside).empty(); ++number) {
    aside = run::saveFolder(settings, id) / fmt::format("finished-{}", number);
  }
  for (const run::SaveEntry& entry : run::listSavefiles(settings, id)) {
    if (!entry.foreign) { renameFile(entry.path, aside / entry.path.filename()); }
  }
  removePath(reportedMark(settings, id));
  say("{} was tested here before: those savefiles move to {}, and an independent run starts from 0", task.modulus,
      pathText(aside));
}

run::TaskState taskState(const Task& task, const run::RunSettings& settings) {
  const Modulus modulus = task.modulus;
  const run::SaveId id = saveIdOf(task, settings);
  run::TaskState state;
  state.total = kindOf(task).iterations;
  state.finished = isReported(task, settings);
  for (const auto& [path, header, foreign] : run::listSavefiles(settings, id)) {
    if (!header || state.finished) { continue; }
    state.iteration = header->iteration;
    state.seconds = header->seconds;
    state.errors = header->errors;
    break;
  }
  state.percent = run::percent(state.iteration, state.total);
  state.squaringsLeft = static_cast<double>(state.total - std::min(state.total, state.iteration));
  if (id.kind == SaveKind::prp) {
    state.proofPower = wantedProofPower(settings, modulus);
    state.proofBytes = proofDiskBytes(modulus, state.proofPower);
    state.proofBytesStored = std::min(state.proofBytes, storedProofBytes(settings, modulus));
  }
  return state;
}

run::Outcome runTest(const Task& task, EarlierResults earlier, const run::RunSettings& settings,
                     run::Recovery& recovery) {
  std::optional<Result> result;
  if (!settings.dir.empty()) {
    releaseWaitingProofs(settings);
    if (keptRunServes(task, earlier, settings)) {
      say("{} was tested here before, and those savefiles serve for the new cofactor", task.modulus);
    } else if (result = resultFromEarlierTest(task, earlier, settings, recovery); !result) {
      setReportedRunAside(task, settings);
      run::mentionOtherSavefiles(settings, saveIdOf(task, settings));
    }
  }
  if (!result) { result = kindOf(task).run(task, settings, recovery); }
  if (result) { recovery.describe(*result); }
  return {std::move(result)};
}

void cleanUpTest(const Task& task, const Result& result, const run::RunSettings& settings) {
  if (!endsTask(task, result)) { return; }
  const run::SaveId id = saveIdOf(task, settings);
  // A verdict from an earlier proof or result has not used the savefiles of a test that is still under way.
  if (result.isFromEarlierTest) { return; }
  if (result.prime || settings.keepFiles) {
    const bool keepsSavefiles = result.kind == task.kind && !run::listSavefiles(settings, id).empty();
    if (keepsSavefiles) { replaceFile(reportedMark(settings, id), ""); }
  } else if (!isReported(task, settings)) {
    // Savefiles that an earlier run kept stay, when a factor has ended the task or they have served a new cofactor.
    removeFiles(settings, id);
  }
  // Last, as the savefiles are found by it.
  if (task.kind == TaskKind::cert) { removePath(certStartFile(settings, task.modulus)); }
}

}  // namespace gpuowl::primality
