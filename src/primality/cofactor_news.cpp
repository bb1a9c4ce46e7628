#include "primality/cofactor_news.h"

#include <cmath>

#include "base/log.h"
#include "base/stop.h"
#include "primality/prp.h"
#include "run/factors.h"

namespace gpuowl::primality {

namespace {

// 3^(N - 1) modulo N. Nothing after a stop request.
std::optional<mpz_class> fermatResidueOnHost(Modulus modulus) {
  mpz_class x = 3;
  for (u64 i = 0; i < modulus.exponent; ++i) {
    if (stopRequested()) { return {}; }
    x = modulus.reduce(x * x);
  }
  return fermatResidue(x, modulus);
}

std::string commandFor(const Task& test) {
  return fmt::format("gpuowl -prp {} -factors {}", test.modulus, run::factorList(test.knownFactors));
}

// By Suyama's test, as in cofactorResidue().
void sayHostsVerdict(const Task& test, const std::optional<mpz_class>& fermat) {
  if (!fermat) { return; }
  const Modulus modulus = test.modulus;
  const mpz_class factors = test.knownProduct(), cofactor = modulus.value() / factors, power = factors - 1;
  if (cofactor == 1) { return say("*** the factors of {} leave no cofactor ***", modulus.formula()); }
  mpz_class expected = 3;
  mpz_powm(expected.get_mpz_t(), expected.get_mpz_t(), power.get_mpz_t(), modulus.value().get_mpz_t());
  const std::string name =
      fmt::format("the cofactor of {} ({} bits)", modulus.formula(), mpz_sizeinbase(cofactor.get_mpz_t(), 2));
  if (modulus.reduce((*fermat - expected) * factors) != 0) { return say("{} is composite", name); }
  say("*** {} is a probable prime; for a result, run {} ***", name, commandFor(test));
}

}  // namespace

double secondsOnHost(Modulus modulus) { return std::pow(static_cast<double>(modulus.exponent) / 33'000, 2.4); }

void CofactorNews::tell(const Task& task, const std::set<mpz_class>& found, EarlierResults earlier, double seconds,
                        const run::RunSettings& settings) {
  const Modulus modulus = task.modulus;
  const Task known =
      withFactors({.modulus = modulus, .residueType = 5}, {task.knownFactors.begin(), task.knownFactors.end()});
  const Task test = withFactors(known, found);
  if (secondsOnHost(modulus) <= MOMENT_SECONDS) { return sayHostsVerdict(test, fermatResidueOnHost(modulus)); }

  const std::scoped_lock lock(mutex);
  if (modulus != tested && secondsOnHost(modulus) > seconds) {
    if (!hasEarlierTest(test, earlier, settings)) { return; }
    return say("this folder has a test of {}, so the cofactor's verdict takes seconds: {}", modulus, commandFor(test));
  }
  if (std::exchange(tested, modulus) != modulus) {
    residue = std::async(std::launch::deferred, fermatResidueOnHost, modulus);
  }
  told =
      std::async(std::launch::async, [test, fermat = residue, before = std::move(told), log = currentLog()]() mutable {
        const LogScope scope(log);
        before = {};  // waits for it
        sayHostsVerdict(test, fermat.get());
      });
}

void CofactorNews::wait() {
  const std::scoped_lock lock(mutex);
  if (told.valid()) { told.get(); }
}

}  // namespace gpuowl::primality
