// Proofs that R(p) is 3 squared p times, which take 1 / 2^power of the test to verify. Each level halves the claim, by
// a middle residue and a hash. See Krzysztof Pietrzak, "Simple Verifiable Delay Functions" (2018).
#pragma once

#include "formats/proof_file.h"
#include "primality/proof_points.h"

namespace gpuowl::primality {

// Builds the proof, verifies it and puts it in its folder. Residues that are missing, damaged or wrong are recomputed.
// Nothing when too many of them are. Throws Stopped.
std::optional<ProofSummary> makeProof(const Task& task, const mpz_class& finalResidue, ProofResidues& residues,
                                      const run::RunSettings& settings, run::Recovery& recovery);

// `content` is the whole file. A faulty engine may also make it false. Throws Stopped.
bool proofHolds(Engine& engine, std::string_view content, const ProofHeader& header);

}  // namespace gpuowl::primality
