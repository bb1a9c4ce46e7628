#include "work/kinds.h"

#include "base/bigint.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "factor/pm1/pm1.h"
#include "formats/residue.h"
#include "primality/cert.h"
#include "primality/ll.h"
#include "primality/proof.h"
#include "primality/prp.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

Result compute(const Task& task, const run::RunSettings& settings, run::Recovery& recovery) {
  switch (task.kind) {
    case TaskKind::ll: return primality::runLl(task.exponent, settings, recovery);
    case TaskKind::cert: return primality::runCert(task, settings, recovery);
    default: return primality::runPrp(task, settings, recovery);
  }
}

void announce(const Task& task, const Result& result) {
  if (task.kind != TaskKind::prp && task.kind != TaskKind::ll) { return; }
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

ProofHeader readProofHeader(const fs::path& file) {
  try {
    const auto size = fileSize(file);
    if (!size) { throw InputError("no such file"); }
    return decodeProofHeader(readPart(file, 0, MAX_PROOF_HEADER_BYTES), *size);
  } catch (const InputError& error) { throw InputError(fmt::format("{}: {}", pathText(file), error.what())); }
}

}  // namespace

void checkTask(const Task& task, const run::RunSettings& settings) {
  primality::checkKnownFactors(task);
  factor::checkBounds(task);
  if (task.kind == TaskKind::cert) { primality::checkCertStartFile(settings, task.exponent); }
}

run::Outcome runTask(const Task& task, const run::RunSettings& settings, EngineSource& engines) {
  checkTask(task, settings);
  run::Recovery recovery(engines);
  try {
    if (factor::needsPm1(task, settings)) { return factor::runPm1(task, settings, recovery); }
    Result result = compute(task, settings, recovery);
    recovery.describe(result);
    announce(task, result);
    return {std::move(result), {}};
  } catch (const Stopped&) { return {}; }
}

void cleanUp(const Task& task, const Result& result, const run::RunSettings& settings) {
  factor::cleanUpPm1(task, result, settings);
  if (task.kind == TaskKind::pm1 || !endsTask(task, result)) { return; }
  if (task.kind == TaskKind::cert) { removePath(primality::certStartFile(settings, task.exponent)); }
  if (result.prime || settings.keepFiles) { return; }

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

std::optional<u64> residueAfter(const Task& task, u64 iterations, const run::RunSettings& settings,
                                EngineSource& engines) {
  run::RunSettings inMemory = settings;
  inMemory.dir.clear();
  inMemory.iterations.reset();
  run::Recovery recovery(engines);
  try {
    if (task.kind == TaskKind::ll) { return primality::llResidue(task.exponent, iterations, inMemory, recovery); }
    run::Saves saves(inMemory, SaveKind::prp, task.exponent);
    return low64(run::runChain({.label = "PRP", .length = iterations}, inMemory, saves, recovery));
  } catch (const Stopped&) { return {}; }
}

u64 proofExponent(const fs::path& file) { return readProofHeader(file).exponent; }

std::optional<bool> verifyProofFile(const fs::path& file, EngineSource& engines) {
  const std::string content = readPart(file, 0, UINT64_MAX);
  const ProofHeader header = decodeProofHeader(content, content.size());
  bool holds = false;
  try {
    run::Recovery recovery(engines);
    recovery.persist([&](Engine& engine) {
      // A passing fault of the device must not condemn a proof.
      for (int tries = 0; tries < 2 && !holds; ++tries) { holds = primality::proofHolds(engine, content, header); }
      const run::Fault fault = recovery.inspect();
      holds = holds && fault == run::Fault::none;
      return fault;
    });
  } catch (const Stopped&) { return {}; }

  if (!holds) {
    say("{}: the proof is NOT valid", pathText(file));
    return false;
  }
  const mpz_class residue = primality::fermatResidue(fromBytes(proofResidue(content, header, 0)), header.exponent);
  say("{}: the proof is valid: 2^{} - 1 is {}, res64 {:016x}", pathText(file), header.exponent,
      residue == 1 ? "a probable prime" : "composite", low64(residue));
  return true;
}

}  // namespace gpuowl::work
