#include "run/factors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/bigint.h"
#include "base/errors.h"
#include "base/log.h"

namespace gpuowl::run {

bool isDivisor(const mpz_class& q, u64 exponent) { return q > 1 && powerMod(2, exponent, q) == 1; }

// The line may list a product of factors, or each factor of a product.
bool isKnown(const mpz_class& factor, const Task& task) {
  mpz_class product = 1;
  for (const mpz_class& known : task.knownFactors) { product *= known; }
  return product % factor == 0;
}

void checkEachKnownFactor(const Task& task) {
  for (const mpz_class& factor : task.knownFactors) {
    if (!isDivisor(factor, task.exponent)) {
      throw InputError(fmt::format("{:.100} is not a factor of 2^{} - 1", factor.get_str(), task.exponent));
    }
  }
}

std::string factorList(const std::vector<mpz_class>& factors) {
  return fmt::format("{}", fmt::join(decimals(factors), ","));
}

void sayFactor(u64 exponent, const mpz_class& factor, std::string_view method) {
  say("*** 2^{} - 1 has the factor {} ({} bits), found by {} ***", exponent, factor.get_str(),
      mpz_sizeinbase(factor.get_mpz_t(), 2), method);
}

}  // namespace gpuowl::run
