// Fermat tests to base 3 of 2^n - 1, 2^n + 1 or a cofactor.
#pragma once

#include <optional>

#include "run/chain.h"

namespace gpuowl::primality {

// Throws InputError unless the known factors, together, divide the number and leave a cofactor.
void checkKnownFactors(const Task& task);

// Most tests square 3 and share PRPLL's savefiles. Residue types 1 to 4 of a cofactor raise 3 to another power.
bool squaresThree(const Task& task);
run::SaveId prpSaveId(const Task& task);

// Says the verdict, and then makes the proof. Nothing after -iters. Throws Stopped, once saved.
std::optional<Result> runPrp(const Task& task, const run::RunSettings& settings, run::Recovery& recovery);

// The result of a test that squaresThree(), from R(n). Residue types 2 and 4, and Pepin's test, need the
// `previous` residue too.
Result concludePrp(const Task& task, const mpz_class& finalResidue, const std::optional<mpz_class>& previous,
                   run::Recovery& recovery);

constexpr u64 RESULT_BITS = 2048;  // of its residue that a result holds
// Likewise for a cofactor, from only those bits of 3^(N - 1). N must be longer than they are, and the factors shorter.
Result concludeCofactor(const Task& task, const mpz_class& lowBitsOfFermat, run::Recovery& recovery);

// Runs the squarings of a test that squaresThree() with a guest riding along, and draws no conclusion.
run::End advancePrp(const Task& task, const run::RunSettings& settings, run::Recovery& recovery, run::Rider& guest);

// 3^(N - 1) - 3^(F - 1) modulo C, where N = F C and F is the product of the known factors. It is 0 when C is a probable
// prime: Suyama's test. `fermat` is 3^(N - 1) modulo N.
mpz_class cofactorResidue(const mpz_class& fermat, const Task& task, run::Recovery& recovery);

// The type 1 residue 3^(N - 1), from R(n).
mpz_class fermatResidue(mpz_class finalResidue, Modulus modulus);

}  // namespace gpuowl::primality
