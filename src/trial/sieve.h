// The host's sieve. It gives the kernels their table, and says what theirs must leave.
#pragma once

#include <gmpxx.h>

#include <vector>

#include "base/types.h"

namespace gpuowl::trial {

class Sieve {
 public:
  struct Prime {
    u32 value;
    u32 inverse;  // -1 / step mod value: it divides first + i step for i = first * inverse
  };

  // With the primes from 13 to `limit`, but for the exponent.
  Sieve(u64 exponent, u32 limit);

  [[nodiscard]] const std::vector<Prime>& primes() const { return table; }
  // The share of a class that is expected to survive.
  [[nodiscard]] double density() const { return share; }

  // Each i below `count` for which none of the primes is a proper factor of first + i step.
  [[nodiscard]] std::vector<u32> survivors(const mpz_class& first, u32 count) const;

 private:
  u64 step;
  std::vector<Prime> table;
  double share = 1;
};

}  // namespace gpuowl::trial
