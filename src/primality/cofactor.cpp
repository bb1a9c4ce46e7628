#include "primality/cofactor.h"

#include "base/bigint.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "primality/proof_points.h"
#include "primality/proof_release.h"
#include "primality/prp.h"
#include "primality/test.h"
#include "primality/verdict.h"
#include "primality/verify.h"

namespace gpuowl::primality {

namespace fs = std::filesystem;

namespace {

// The one of the highest power, which is the quickest to verify. Listing the folder would cost a task too much.
std::optional<fs::path> earlierProof(const Task& task, const run::RunSettings& settings) {
  for (int power = run::MAX_PROOF_POWER; power > 0; --power) {
    const fs::path file = settings.proofDir / fmt::format("{}-{}.proof", task.modulus, power);
    try {
      if (!fileSize(file)) { continue; }
      const ProofHeader header = proofHeader(file);
      if (header.modulus == task.modulus && lacksFactorOf(task, {.knownFactors = header.factors})) { return file; }
    } catch (const std::runtime_error&) {}  // -verify says what is wrong with it
  }
  return {};
}

Result saidOfEarlierTest(const Task& task, Result result) {
  result.isFromEarlierTest = true;
  sayVerdict(task, result);
  return result;
}

// The cofactor's own proof differs only in its header.
Result resultFromProof(const Task& task, const ValidProof& proof, const run::RunSettings& settings,
                       run::Recovery& recovery) {
  Result result = saidOfEarlierTest(task, concludePrp(task, proof.finalResidue, {}, recovery));
  if (wantedProofPower(settings, task.modulus) == 0) { return result; }
  ProofHeader header = proof.header;
  header.factors = task.knownFactors;
  result.proof = releaseProof(settings, task.modulus, header.power, encodeProofHeader(header) + proof.residues);
  return result;
}

// The low bits of 3^(N - 1) modulo N, if the results that have them agree. They decide nothing for factors that are
// nearly as long.
std::optional<mpz_class> earlierLowBits(const Task& task, EarlierResults results) {
  constexpr u64 DECIDING_BITS = 128;
  const u64 factorBits = mpz_sizeinbase(task.knownProduct().get_mpz_t(), 2);
  if (task.modulus.isFermat() || task.modulus.exponent < RESULT_BITS || factorBits + DECIDING_BITS > RESULT_BITS) {
    return {};
  }
  std::set<mpz_class> values;
  for (const auto& [earlier, result, time] : resultsWithFewerFactors(task, results)) {
    const bool isOfWholeNumber = result.residueType == (earlier.knownFactors.empty() ? 1 : 5);
    if (!isOfWholeNumber || result.res2048.empty()) { continue; }
    mpz_class low;
    if (result.res2048.size() != RESULT_BITS / 4 || low.set_str(result.res2048, 16) != 0 ||
        low64(low) != result.res64) {
      return {};
    }
    values.insert(low);
  }
  return values.size() == 1 ? std::optional(*values.begin()) : std::nullopt;
}

}  // namespace

Task withFactors(Task task, const std::set<mpz_class>& divisors) {
  for (const mpz_class& divisor : divisors) {
    const mpz_class rest = divisor / gcd(divisor, task.knownProduct());
    if (rest > 1) { task.knownFactors.push_back(rest); }
  }
  return task;
}

bool lacksFactorOf(const Task& task, const Task& earlier) {
  const mpz_class implied = task.modulus.isWagstaff() ? 3 : 1;
  return earlier.knownProduct() * implied % task.knownProduct() != 0;
}

bool mayReuseTest(const Task& task) {
  return task.kind == TaskKind::prp && task.aid.empty() && squaresThree(task) && lacksFactorOf(task, {});
}

std::vector<ReportedResult> resultsWithFewerFactors(const Task& task, EarlierResults earlier) {
  std::vector results(earlier.begin(), earlier.end());
  std::erase_if(results, [&](const ReportedResult& one) { return one.task.kind != task.kind; });
  const auto lacksFactor = [&](const ReportedResult& one) { return lacksFactorOf(task, one.task); };
  return std::ranges::all_of(results, lacksFactor) ? results : std::vector<ReportedResult>();
}

std::optional<Result> resultFromEarlierTest(const Task& task, EarlierResults earlier, const run::RunSettings& settings,
                                            run::Recovery& recovery) {
  if (!mayReuseTest(task)) { return {}; }
  const std::optional<fs::path> file = earlierProof(task, settings);
  if (!file) {
    const std::optional<mpz_class> low = earlierLowBits(task, earlier);
    if (!low) { return {}; }
    say("{} has a result whose res2048 serves for the new cofactor; the same task again would run the whole test",
        task.modulus);
    return saidOfEarlierTest(task, concludeCofactor(task, *low, recovery));
  }
  say("{} has the proof {}, which serves for the new cofactor", task.modulus, pathText(*file));
  try {
    if (const auto proof = readValidProof(*file, recovery)) {
      return resultFromProof(task, *proof, settings, recovery);
    }
    say("Warning: {} is NOT valid, so the whole test runs", pathText(*file));
  } catch (const InputError& error) { say("Warning: {}, so the whole test runs", error.what()); }
  return {};
}

bool hasEarlierTest(const Task& task, EarlierResults earlier, const run::RunSettings& settings) {
  return earlierProof(task, settings) || isReported(task, settings) || earlierLowBits(task, earlier);
}

}  // namespace gpuowl::primality
