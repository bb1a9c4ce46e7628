#include "primality/verdict.h"

#include <algorithm>
#include <array>

#include "base/bigint.h"
#include "base/log.h"
#include "run/factors.h"

namespace gpuowl::primality {

namespace {

// The 52 that GIMPS lists.
constexpr auto KNOWN_PRIME_EXPONENTS = std::to_array<u64>(
    {2,        3,        5,        7,        13,       17,       19,       31,       61,       89,       107,
     127,      521,      607,      1279,     2203,     2281,     3217,     4253,     4423,     9689,     9941,
     11213,    19937,    21701,    23209,    44497,    86243,    110503,   132049,   216091,   756839,   859433,
     1257787,  1398269,  2976221,  3021377,  6972593,  13466917, 20996011, 24036583, 25964951, 30402457, 32582657,
     37156667, 42643801, 43112609, 57885161, 74207281, 77232917, 82589933, 136279841});

void sayWhatComesNext(const Task& task, const Result& result) {
  const u64 p = task.modulus.exponent;
  if (task.modulus.isFermat() && task.knownFactors.empty()) { return; }
  if (task.knownFactors.empty()) {
    const bool isKnown = std::ranges::binary_search(KNOWN_PRIME_EXPONENTS, p);
    say("{}", isKnown ? "It is a known Mersenne prime."
                      : "If it is new, keep this folder and tell GIMPS before anyone else.");
    say("For an independent check, best on another card, run:");
    return say("  gpuowl {} -dir check-{}",
               result.kind == TaskKind::ll ? fmt::format("-prp {}", p) : fmt::format("-ll {} -llsafe", p), p);
  }
  say("For an independent check, run this work line in another folder:");
  say("  PRP=1,2,{},{},99,0,3,{},\"{}\"", p, task.modulus.sign, result.residueType == 5 ? 1 : 5,
      run::factorList(task.knownFactors));
}

// Fermat numbers' residues are published in this form.
std::string selfridgeHurwitz(const mpz_class& residue) {
  const auto modulo = [&](u64 divisor) { return low64(residue % toBig(divisor)); };
  constexpr u64 BIT_35 = u64{1} << 35;
  return fmt::format("{}, {} and {} modulo 2^35 - 1, 2^36 and 2^36 - 1", modulo(BIT_35 - 1), modulo(2 * BIT_35),
                     modulo(2 * BIT_35 - 1));
}

}  // namespace

bool isCofactor(const Task& task) {
  return !task.knownFactors.empty() && !(task.modulus.isWagstaff() && task.knownProduct() == 3);
}

std::string numberName(const Task& task) {
  if (isCofactor(task)) { return "the cofactor of " + task.modulus.formula(); }
  return task.knownFactors.empty() ? task.modulus.formula() : fmt::format("({})/3", task.modulus.formula());
}

void sayFermatResidues(const Task& task, const std::optional<mpz_class>& pepin, const mpz_class& suyama) {
  if (pepin) {
    const bool isPrime = *pepin == task.modulus.value() - 1;
    say("{} is {} by Pepin's test, with the residues {}", task.modulus, isPrime ? "prime" : "composite",
        selfridgeHurwitz(*pepin));
  }
  if (task.knownFactors.empty()) { return; }
  say("{}'s cofactor is {} by Suyama's test, with the residues {}", task.modulus,
      suyama == 0 ? "a probable prime" : "composite", selfridgeHurwitz(suyama));
}

void sayVerdict(const Task& task, const Result& result, std::string_view checks) {
  if (result.prime) {
    const std::string news =
        fmt::format("*** {} IS {}!", numberName(task), provesPrimality(task) ? "PRIME" : "A PROBABLE PRIME");
    const std::string line = news + (result.isFromEarlierTest ? " ***" : " The savefiles are kept. ***");
    logLine(std::string(line.size(), '*'), std::string(news.size() + 4, '*'));
    logLine(line, news + " ***");
    logLine(std::string(line.size(), '*'), std::string(news.size() + 4, '*'));
  } else {
    say("{} is composite, res64 {:016x}", numberName(task), result.res64);
  }
  if (result.llSafe) { say("{} had every iteration checked by -llsafe", task.modulus); }
  if (result.prime && !result.llSafe) { say("{} was checked by {}", task.modulus, checks); }
  if (result.prime) { sayWhatComesNext(task, result); }
}

}  // namespace gpuowl::primality
