#include "primality/test.h"

#include "base/files.h"
#include "base/log.h"
#include "primality/cert.h"
#include "primality/ll.h"
#include "primality/proof_points.h"
#include "primality/proof_release.h"
#include "primality/prp.h"

namespace gpuowl::primality {

namespace fs = std::filesystem;

namespace {

// An empty file.
fs::path reportedMark(const run::RunSettings& settings, const run::SaveId& id) {
  return run::saveFolder(settings, id) / "reported";
}

void removeFiles(const run::RunSettings& settings, const run::SaveId& id) {
  run::removeSavefiles(settings, id);
  removePath(reportedMark(settings, id));
  if (id.kind == SaveKind::prp) {
    if (!settings.keepProofResidues) { removeProofResidues(settings, id.exponent); }
    forgetProofResidueFolders(settings, id.exponent);
  }
  run::tidySaveFolder(settings, id);
}

}  // namespace

void checkTest(const Task& task, const run::RunSettings& settings) {
  checkKnownFactors(task);
  if (task.kind == TaskKind::cert) { checkCertStartFile(settings, task.exponent); }
}

run::SaveId saveIdOf(const Task& task, const run::RunSettings& settings) {
  if (task.kind == TaskKind::ll) { return {SaveKind::ll, task.exponent}; }
  return task.kind == TaskKind::cert ? certSaveId(task, settings) : prpSaveId(task);
}

bool isReported(const Task& task, const run::RunSettings& settings) {
  return !settings.dir.empty() && fileSize(reportedMark(settings, saveIdOf(task, settings)));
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
  say("{} was tested here before: those savefiles move to {}, and an independent run starts from 0", task.exponent,
      pathText(aside));
}

run::Outcome runTest(const Task& task, const run::RunSettings& settings, run::Recovery& recovery) {
  if (!settings.dir.empty()) {
    releaseWaitingProofs(settings);
    setReportedRunAside(task, settings);
    run::mentionOtherSavefiles(settings, saveIdOf(task, settings));
  }
  const auto runKind = task.kind == TaskKind::ll ? runLl : task.kind == TaskKind::cert ? runCert : runPrp;
  std::optional<Result> result = runKind(task, settings, recovery);
  if (result) { recovery.describe(*result); }
  return {std::move(result)};
}

void cleanUpTest(const Task& task, const Result& result, const run::RunSettings& settings) {
  if (!endsTask(task, result)) { return; }
  const run::SaveId id = saveIdOf(task, settings);
  if (result.prime || settings.keepFiles) {
    const bool keepsSavefiles = result.kind == task.kind && !run::listSavefiles(settings, id).empty();
    if (keepsSavefiles) { replaceFile(reportedMark(settings, id), ""); }
  } else if (result.kind == task.kind || !isReported(task, settings)) {
    removeFiles(settings, id);
  }
  // Last, as the savefiles are found by it.
  if (task.kind == TaskKind::cert) { removePath(certStartFile(settings, task.exponent)); }
}

}  // namespace gpuowl::primality
