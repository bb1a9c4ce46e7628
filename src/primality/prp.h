// Fermat tests to base 3 of a Mersenne number or its cofactor.
#pragma once

#include "run/chain.h"

namespace gpuowl::primality {

// Throws InputError unless the known factors, together, divide the number and leave a cofactor.
void checkKnownFactors(const Task& task);

// Most tests square 3 and share PRPLL's savefiles. Residue types 1 to 4 of a cofactor need another exponent.
SaveKind prpSaveKind(const Task& task);

// `guest` rides along a test whose kind of savefile is prp. Throws Stopped, once saved, after a stop request or -iters.
Result runPrp(const Task& task, const run::RunSettings& settings, run::Recovery& recovery, run::Rider* guest = nullptr);

// The type 1 residue 3^(M - 1), from R(p).
mpz_class fermatResidue(mpz_class finalResidue, u64 exponent);

}  // namespace gpuowl::primality
