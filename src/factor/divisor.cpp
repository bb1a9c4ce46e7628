#include "factor/divisor.h"

#include <primesieve.hpp>

#include "base/bigint.h"

namespace gpuowl::factor {

namespace {

struct Catch {
  mpz_class divisor = 1;
  u64 prime = 0;  // the one that brought it
};

// P-1 with a GCD after every prime, as far as the first that yields something.
Catch firstCatch(const mpz_class& number, mpz_class x, Bounds bounds) {
  primesieve::iterator primes;
  for (u64 prime = primes.next_prime(); prime <= bounds.b2; prime = primes.next_prime()) {
    for (u64 room = std::max(bounds.b1, prime); room >= prime; room /= prime) {
      const mpz_class next = powerMod(x, prime, number);
      if (const mpz_class divisor = gcd(next - 1, number); divisor != 1) { return {divisor, prime}; }
      if (prime <= bounds.b1) { x = next; }
    }
  }
  return {};
}

// A small number can give up all its factors at once. A prime that brings them all goes first in the next try, until
// one of them comes alone or the base has no order left.
mpz_class separate(const mpz_class& number, u64 p, Bounds bounds) {
  for (mpz_class x = powerMod(3, 2 * p, number); x != 1;) {
    if (mpz_class divisor = gcd(x - 1, number); divisor != 1) { return divisor; }
    const Catch caught = firstCatch(number, x, bounds);
    if (caught.divisor != number) { return caught.divisor; }
    x = powerMod(x, caught.prime, number);
  }
  return 1;
}

}  // namespace

std::optional<mpz_class> findDivisor(u64 p, const std::vector<mpz_class>& knownFactors, const mpz_class& multiple,
                                     Bounds bounds) {
  mpz_class number = mersenne(p);
  for (const mpz_class& factor : knownFactors) { number /= factor; }
  mpz_class divisor = gcd(multiple, number);
  if (divisor == number && p <= LARGEST_SMOOTH_EXPONENT) { divisor = separate(number, p, bounds); }
  if (divisor == 1 || divisor == number || number % divisor != 0) { return std::nullopt; }
  return divisor;
}

}  // namespace gpuowl::factor
