#include "work/checks.h"

#include "base/stop.h"
#include "primality/residues.h"
#include "primality/verify.h"

namespace gpuowl::work {

std::optional<u64> residueAfter(const Task& task, u64 iterations, const run::RunSettings& settings,
                                EngineSource& engines) try {
  std::optional<u64> residue;
  primality::reportResidues(task, {iterations}, settings, engines, [&](u64, u64 res64) { residue = res64; });
  return residue;
} catch (const Stopped&) { return {}; }

u64 proofExponent(const std::filesystem::path& file) { return primality::proofExponent(file); }

std::optional<bool> verifyProofFile(const std::filesystem::path& file, EngineSource& engines) try {
  return primality::verifyProofFile(file, {}, engines);
} catch (const Stopped&) { return {}; }

}  // namespace gpuowl::work
