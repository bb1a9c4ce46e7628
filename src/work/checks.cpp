#include "work/checks.h"

#include "base/bigint.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "formats/residue.h"
#include "primality/ll.h"
#include "primality/proof.h"
#include "primality/prp.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

ProofHeader readProofHeader(const fs::path& file) {
  try {
    const auto size = fileSize(file);
    if (!size) { throw InputError("no such file"); }
    return decodeProofHeader(readPart(file, 0, MAX_PROOF_HEADER_BYTES), *size);
  } catch (const InputError& error) { throw InputError(fmt::format("{}: {}", pathText(file), error.what())); }
}

}  // namespace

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
