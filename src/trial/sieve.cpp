#include "trial/sieve.h"

#include <primesieve.hpp>

#include "base/bigint.h"
#include "trial/range.h"

namespace gpuowl::trial {

Sieve::Sieve(u64 exponent, u32 limit) : step(stepOf(exponent)) {
  std::vector<u32> values;
  primesieve::generate_primes(13, limit, &values);
  std::erase(values, exponent);
  const mpz_class minusStep = -toBig(step);
  mpz_class modulus, inverse;
  for (const u32 value : values) {
    modulus = value;
    mpz_invert(inverse.get_mpz_t(), minusStep.get_mpz_t(), modulus.get_mpz_t());
    table.push_back({value, static_cast<u32>(inverse.get_ui())});
    share *= 1 - 1.0 / value;
  }
}

std::vector<u32> Sieve::survivors(const mpz_class& first, u32 count) const {
  const bool small = first <= table.back().value;  // a candidate may be one of the primes itself
  std::vector<u8> struck(count);
  for (const auto [prime, inverse] : table) {
    u64 i = u64{mpz_fdiv_ui(first.get_mpz_t(), prime)} * inverse % prime;
    if (small && first + toBig(i) * toBig(step) == prime) { i += prime; }
    for (; i < count; i += prime) { struck[i] = 1; }
  }
  std::vector<u32> left;
  for (u32 i = 0; i < count; ++i) {
    if (struck[i] == 0) { left.push_back(i); }
  }
  return left;
}

}  // namespace gpuowl::trial
