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

namespace fs = std::filesystem;

namespace {

SaveKind saveKindOf(const Task& task) {
  switch (task.kind) {
    case TaskKind::prp: return prpSaveKind(task);
    case TaskKind::ll: return SaveKind::ll;
    case TaskKind::cert: return SaveKind::cert;
    default: return SaveKind::pm1;
  }
}

Result compute(const Task& task, const RunSettings& settings, Ladder& ladder) {
  switch (task.kind) {
    case TaskKind::ll: return runLl(task.exponent, settings, ladder);
    case TaskKind::cert: return runCert(task, settings, ladder);
    default: return runPrp(task, settings, ladder);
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

void checkTask(const Task& task, const RunSettings& settings) {
  checkKnownFactors(task);
  checkBounds(task);
  if (task.kind == TaskKind::cert) { checkCertStartFile(settings, task.exponent); }
}

Outcome runTask(const Task& task, const RunSettings& settings, EngineSource& engines) {
  checkTask(task, settings);
  Ladder ladder(engines);
  try {
    if (needsPm1(task, settings)) { return runPm1(task, settings, ladder); }
    Result result = compute(task, settings, ladder);
    ladder.describe(result);
    announce(task, result);
    return {std::move(result), {}};
  } catch (const Stopped&) { return {}; }
}

void cleanUp(const Task& task, const Result& result, const RunSettings& settings) {
  cleanUpPm1(task, result, settings);
  if (task.kind == TaskKind::pm1 || !endsTask(task, result)) { return; }
  if (task.kind == TaskKind::cert) { removePath(certStartFile(settings, task.exponent)); }
  if (result.prime || settings.keepFiles) { return; }

  const SaveKind kind = saveKindOf(task);
  const fs::path folder = saveFolder(settings, kind, task.exponent);
  const fs::path residues = proofResidueFolder(settings, task.exponent);
  for (const SaveEntry& entry : listSavefiles(settings, kind, task.exponent)) { removePath(entry.path); }
  for (const fs::path& path : listFolder(folder)) {
    if (path.extension() == ".bad" || path.extension() == ".new") { removePath(path); }
  }
  if (kind == SaveKind::prp && !settings.keepProofResidues) {
    removePath(residues);
    removeIfEmpty(residues.parent_path());
  }
  removeIfEmpty(folder);
}

std::optional<u64> residueAfter(const Task& task, u64 iterations, const RunSettings& settings, EngineSource& engines) {
  RunSettings inMemory = settings;
  inMemory.dir.clear();
  inMemory.iterations.reset();
  Ladder ladder(engines);
  try {
    if (task.kind == TaskKind::ll) { return llResidue(task.exponent, iterations, inMemory, ladder); }
    Saves saves(inMemory, SaveKind::prp, task.exponent);
    return low64(runChain({.label = "PRP", .length = iterations}, inMemory, saves, ladder));
  } catch (const Stopped&) { return {}; }
}

u64 proofExponent(const fs::path& file) { return readProofHeader(file).exponent; }

std::optional<bool> verifyProofFile(const fs::path& file, EngineSource& engines) {
  const std::string content = readPart(file, 0, UINT64_MAX);
  const ProofHeader header = decodeProofHeader(content, content.size());
  bool holds = false;
  try {
    Ladder ladder(engines);
    ladder.persist([&](Engine& engine) {
      // A passing fault of the device must not condemn a proof.
      for (int tries = 0; tries < 2 && !holds; ++tries) { holds = proofHolds(engine, content, header); }
      const Fault fault = ladder.inspect();
      holds = holds && fault == Fault::none;
      return fault;
    });
  } catch (const Stopped&) { return {}; }

  if (!holds) {
    say("{}: the proof is NOT valid", pathText(file));
    return false;
  }
  const mpz_class residue = fermatResidue(fromBytes(proofResidue(content, header, 0)), header.exponent);
  say("{}: the proof is valid: 2^{} - 1 is {}, res64 {:016x}", pathText(file), header.exponent,
      residue == 1 ? "a probable prime" : "composite", low64(residue));
  return true;
}

TaskState taskState(const Task& task, const RunSettings& settings) {
  const u64 p = task.exponent;
  const SaveKind kind = saveKindOf(task);
  TaskState state;
  state.total = task.kind == TaskKind::cert ? task.squarings : task.kind == TaskKind::ll ? p - 2 : p;
  for (const auto& [path, header] : listSavefiles(settings, kind, p)) {
    if (!header) { continue; }
    state.iteration = header->iteration;
    state.seconds = header->seconds;
    state.errors = header->errors;
    break;
  }
  if (kind == SaveKind::prp) {
    state.proofPower = wantedProofPower(settings, p);
    state.proofBytes = proofDiskBytes(p, state.proofPower);
    state.proofBytesStored = std::min(state.proofBytes, storedProofBytes(settings, p));
  }
  return state;
}
