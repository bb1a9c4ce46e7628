#include "primality/prp.h"

#include "base/bigint.h"
#include "base/errors.h"
#include "base/log.h"
#include "engine/powers.h"
#include "primality/proof.h"

namespace gpuowl::primality {

namespace {

mpz_class productOfFactors(const Task& task) {
  mpz_class product = 1;
  for (const mpz_class& factor : task.knownFactors) { product *= factor; }
  return product;
}

bool dividesMersenne(const mpz_class& divisor, u64 exponent) {
  return divisor > 1 && powerMod(2, exponent, divisor) == 1;
}

// M is 1 modulo 3, so adding it once or twice makes any value divisible.
mpz_class third(const mpz_class& value, u64 exponent) {
  return (value + mersenne(exponent) * ((3 - mpz_fdiv_ui(value.get_mpz_t(), 3)) % 3)) / 3;
}

Result resultOf(const mpz_class& residue, int residueType, bool prime) {
  mpz_class low;
  mpz_fdiv_r_2exp(low.get_mpz_t(), residue.get_mpz_t(), 2048);
  Result result;
  result.prime = prime;
  result.res64 = low64(residue);
  result.res2048 = fmt::format("{:0>512}", low.get_str(16));
  result.residueType = residueType;
  return result;
}

// The cofactor C = M / F passes when 3^(M - 1) = 3^(F - 1) modulo C, that is when F times their difference is 0 modulo
// M. No Gerbicz check covers this short power, so it is computed twice.
bool cofactorPasses(const mpz_class& fermat, const Task& task, run::Recovery& recovery) {
  const mpz_class factors = productOfFactors(task);
  mpz_class expected;
  recovery.persist([&](Engine& engine) {
    const auto compute = [&] { return engine.read(smallBasePower(engine, 3, factors - 1)); };
    expected = compute();
    return recovery.inspect(expected != 0 && expected == compute());
  });
  return reduce((fermat - expected) * factors, task.exponent) == 0;
}

// Types 1 and 2 with factors are 3^(C - 1) and 3^((C - 1) / 2) modulo C; 3 and 4 fall back to them. They have no proof.
Result runCofactorPower(const Task& task, const run::RunSettings& settings, run::Recovery& recovery) {
  const int type = task.residueType % 2 == 1 ? 1 : 2;
  const mpz_class cofactor = mersenne(task.exponent) / productOfFactors(task);
  run::Chain chain{.label = "PRP", .bits = (cofactor - 1) / type};
  chain.length = mpz_sizeinbase(chain.bits.get_mpz_t(), 2) - 1;
  mpz_clrbit(chain.bits.get_mpz_t(), chain.length);  // the base stands for the top bit
  say("{} runs without a proof, as residue type {} of a cofactor has none", task.exponent, type);

  run::Saves saves(settings, SaveKind::cofactor, task.exponent);
  const mpz_class residue = run::runChain(chain, settings, saves, recovery) % cofactor;
  return resultOf(residue, type, residue == 1 || (type == 2 && residue == cofactor - 1));
}

}  // namespace

void checkKnownFactors(const Task& task) {
  if (task.knownFactors.empty()) { return; }
  for (const mpz_class& factor : task.knownFactors) {
    if (!dividesMersenne(factor, task.exponent)) {
      throw InputError(fmt::format("{:.100} is not a factor of 2^{} - 1", factor.get_str(), task.exponent));
    }
  }
  const mpz_class product = productOfFactors(task);
  if (!dividesMersenne(product, task.exponent)) { throw InputError("a factor is listed twice, or is part of another"); }
  if (mpz_sizeinbase(product.get_mpz_t(), 2) == task.exponent) { throw InputError("the factors leave no cofactor"); }
}

SaveKind prpSaveKind(const Task& task) {
  return task.knownFactors.empty() || task.residueType == 5 ? SaveKind::prp : SaveKind::cofactor;
}

mpz_class fermatResidue(mpz_class finalResidue, u64 exponent) {
  return third(third(reduce(std::move(finalResidue), exponent), exponent), exponent);
}

Result runPrp(const Task& task, const run::RunSettings& settings, run::Recovery& recovery, run::Rider* guest) {
  if (prpSaveKind(task) == SaveKind::cofactor) { return runCofactorPower(task, settings, recovery); }
  const u64 p = task.exponent;
  const int type = task.residueType == 5 && task.knownFactors.empty() ? 1 : task.residueType;
  const bool halfPower = type == 2 || type == 4;  // these end at R(p - 1)

  run::Saves saves(settings, SaveKind::prp, p);
  const Savefile* file = saves.latest();
  if (file != nullptr) { recovery.restore(*file); }
  std::optional<ProofResidues> residues;
  recovery.persist([&](Engine& engine) {
    residues.emplace(settings, engine, file != nullptr ? file->iteration : 0, saves.background());
    return run::Fault::none;
  });
  run::Chain chain{.label = "PRP", .length = halfPower ? p - 1 : p, .riders = {&*residues}};
  if (guest != nullptr) { chain.riders.push_back(guest); }
  const mpz_class last = run::runChain(chain, settings, saves, recovery);

  const mpz_class finalResidue = halfPower ? reduce(last * last, p) : last;
  const mpz_class fermat = fermatResidue(finalResidue, p);
  const bool prime = type == 5 ? cofactorPasses(fermat, task, recovery) : fermat == 1;
  Result result = resultOf(type == 2 ? third(last, p) : type == 3 || type == 4 ? last : fermat, type, prime);
  result.proof = makeProof(task, finalResidue, *residues, settings, recovery);
  return result;
}

}  // namespace gpuowl::primality
