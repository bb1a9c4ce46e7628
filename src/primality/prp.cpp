#include "primality/prp.h"

#include "base/bigint.h"
#include "base/errors.h"
#include "base/log.h"
#include "engine/powers.h"
#include "primality/proof.h"
#include "primality/verdict.h"
#include "run/factors.h"

namespace gpuowl::primality {

namespace {

// value 3^power modulo N. Only a Mersenne number needs a negative power. It is 1 modulo 3, so adding it once or twice
// makes any value divisible.
mpz_class timesPowerOf3(mpz_class value, int power, Modulus modulus) {
  for (; power > 0; --power) { value = modulus.reduce(3 * value); }
  for (; power < 0; ++power) { value = (value + modulus.value() * ((3 - mpz_fdiv_ui(value.get_mpz_t(), 3)) % 3)) / 3; }
  return value;
}

Result resultOf(const mpz_class& residue, int residueType, bool prime) {
  mpz_class low;
  mpz_fdiv_r_2exp(low.get_mpz_t(), residue.get_mpz_t(), RESULT_BITS);
  Result result;
  result.kind = TaskKind::prp;
  result.prime = prime;
  result.res64 = low64(residue);
  result.res2048 = fmt::format("{:0>512}", low.get_str(16));
  result.residueType = residueType;
  return result;
}

// The residue that each type reports, for N = 2^n + s and R(k) = 3^(2^k) modulo N, and a cofactor C:
//
//   type   without factors                               with factors
//   1      3^(N - 1) = R(n) 3^(s - 1)                    3^(C - 1) modulo C
//   2      3^((N - 1) / 2) = R(n - 1) 3^((s - 1) / 2)    3^((C - 1) / 2) modulo C
//   3      3^(N + 1) = R(n) 3^(s + 1)                    becomes type 1
//   4      3^((N + 1) / 2) = R(n - 1) 3^((s + 1) / 2)    becomes type 2
//   5      becomes type 1                                3^(N - 1) modulo N
int residueTypeOf(const Task& task) {
  if (task.knownFactors.empty()) { return task.residueType == 5 ? 1 : task.residueType; }
  return task.residueType == 5 ? 5 : 2 - task.residueType % 2;
}

// Types 2 and 4 and Pepin's test need R(n - 1), which the host then squares.
u64 squaringsOf(const Task& task) {
  return task.modulus.exponent - (residueTypeOf(task) % 2 == 0 || task.modulus.isFermat() ? 1 : 0);
}

std::optional<Result> runCofactorPower(const Task& task, const run::RunSettings& settings, run::Recovery& recovery) {
  const int type = residueTypeOf(task);
  const mpz_class cofactor = task.modulus.value() / task.knownProduct();
  run::Chain chain{.label = "PRP", .bits = (cofactor - 1) / type};
  chain.length = mpz_sizeinbase(chain.bits.get_mpz_t(), 2) - 1;
  mpz_clrbit(chain.bits.get_mpz_t(), chain.length);  // the base stands for the top bit
  say("{} runs without a proof, as residue type {} of a cofactor has none", task.modulus, type);

  run::Saves saves(settings, prpSaveId(task));
  const auto [end, power] = run::runChain(chain, settings, saves, recovery);
  if (end != run::End::finished) { return {}; }
  const mpz_class residue = power % cofactor;
  const Result result = resultOf(residue, type, residue == 1 || (type == 2 && residue == cofactor - 1));
  sayVerdict(task, result);
  return result;
}

// 3^(F - 1) modulo N. No Gerbicz check covers so short a power, so it is computed twice.
mpz_class powerOfFactors(const mpz_class& factors, run::Recovery& recovery) {
  mpz_class power;
  recovery.persist([&](Engine& engine) {
    const auto compute = [&] { return engine.read(smallBasePower(engine, 3, factors - 1)); };
    power = compute();
    return recovery.inspect(power != 0 && power == compute());
  });
  return power;
}

// The squarings of 3, with the residues for their proof.
struct Squarings {
  Squarings(const Task& task, const run::RunSettings& settings, run::Recovery& recovery, run::Rider* guest)
      : saves(settings, prpSaveId(task)) {
    const Savefile* file = saves.latest();
    if (file != nullptr) { recovery.restore(*file); }
    const u64 done = file != nullptr ? file->iteration : 0;
    residues.emplace(settings, task.modulus, recovery.info(), done, saves.background());
    run::Chain chain{.label = "PRP", .length = squaringsOf(task), .riders = {&*residues}};
    if (guest != nullptr) { chain.riders.push_back(guest); }
    reached = run::runChain(chain, settings, saves, recovery);
  }

  run::Saves saves;
  std::optional<ProofResidues> residues;
  run::ChainEnd reached;
};

}  // namespace

void checkKnownFactors(const Task& task) {
  if (task.knownFactors.empty()) { return; }
  run::checkEachKnownFactor(task);
  const mpz_class product = task.knownProduct();
  if (!run::isDivisor(product, task.modulus)) { throw InputError("a factor is listed twice, or is part of another"); }
  if (mpz_sizeinbase(product.get_mpz_t(), 2) == task.modulus.bits()) {
    throw InputError("the factors leave no cofactor");
  }
}

bool squaresThree(const Task& task) { return task.knownFactors.empty() || task.residueType == 5; }

run::SaveId prpSaveId(const Task& task) {
  if (squaresThree(task)) { return {SaveKind::prp, task.modulus}; }
  return {SaveKind::cofactor, task.modulus,
          fmt::format("residue type {} over {}", residueTypeOf(task), task.knownProduct().get_str())};
}

mpz_class fermatResidue(mpz_class finalResidue, Modulus modulus) {
  return timesPowerOf3(std::move(finalResidue), modulus.sign - 1, modulus);
}

// F times a number modulo N = F C is F times that number modulo C, which spares a long division.
mpz_class cofactorResidue(const mpz_class& fermat, const Task& task, run::Recovery& recovery) {
  if (task.knownFactors.empty()) { return task.modulus.reduce(fermat - 1); }
  const mpz_class factors = task.knownProduct();
  return task.modulus.reduce((fermat - powerOfFactors(factors, recovery)) * factors) / factors;
}

// With A = 3^(N - 1) and B = 3^(F - 1) modulo N, the cofactor passes when A - B = k C, where |k| < F. Then
// (A - B) F = k N, which is k or -k modulo 2^2048. A composite one comes that close to 0 by a chance of 2 F / 2^2048.
Result concludeCofactor(const Task& task, const mpz_class& lowBitsOfFermat, run::Recovery& recovery) {
  const mpz_class factors = task.knownProduct();
  mpz_class raised = (lowBitsOfFermat - powerOfFactors(factors, recovery) + 1) * factors;  // +-k + F
  mpz_fdiv_r_2exp(raised.get_mpz_t(), raised.get_mpz_t(), RESULT_BITS);
  return resultOf(lowBitsOfFermat, residueTypeOf(task), raised < 2 * factors);
}

run::End advancePrp(const Task& task, const run::RunSettings& settings, run::Recovery& recovery, run::Rider& guest) {
  return Squarings(task, settings, recovery, &guest).reached.end;
}

Result concludePrp(const Task& task, const mpz_class& finalResidue, const std::optional<mpz_class>& previous,
                   run::Recovery& recovery) {
  const Modulus modulus = task.modulus;
  const int type = residueTypeOf(task);
  const int offset = modulus.sign + (type == 3 || type == 4 ? 1 : -1);  // the exponent is 2^n + offset, or half of that
  const mpz_class residue = type % 2 == 0 ? timesPowerOf3(previous.value(), offset / 2, modulus)
                                          : timesPowerOf3(finalResidue, offset, modulus);
  const mpz_class ofCofactor = cofactorResidue(fermatResidue(finalResidue, modulus), task, recovery);
  const bool passesPepin = modulus.isFermat() && previous == mpz_class(modulus.value() - 1);
  Result result =
      resultOf(residue, type, modulus.isFermat() && task.knownFactors.empty() ? passesPepin : ofCofactor == 0);
  if (modulus.isFermat()) { sayFermatResidues(task, previous, ofCofactor); }
  return result;
}

std::optional<Result> runPrp(const Task& task, const run::RunSettings& settings, run::Recovery& recovery) {
  if (!squaresThree(task)) { return runCofactorPower(task, settings, recovery); }
  Squarings squarings(task, settings, recovery, nullptr);
  if (squarings.reached.end != run::End::finished) { return {}; }
  const mpz_class& last = squarings.reached.residue;
  const bool endsEarly = squaringsOf(task) < task.modulus.exponent;
  const mpz_class finalResidue = endsEarly ? task.modulus.reduce(last * last) : last;
  Result result = concludePrp(task, finalResidue, endsEarly ? std::optional(last) : std::nullopt, recovery);
  sayVerdict(task, result);
  result.proof = makeProof(task, finalResidue, *squarings.residues, settings, recovery);
  return result;
}

}  // namespace gpuowl::primality
