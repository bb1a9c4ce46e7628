// From a divisor that a search has found to the primes that are reported. All with GMP.
#pragma once

#include <gmpxx.h>

#include <vector>

#include "base/types.h"

namespace gpuowl::trial {

// Whether q is above 1 and divides 2^exponent - 1.
bool isDivisor(const mpz_class& q, u64 exponent);

// The prime factors of such a divisor, which has at most about 100 bits.
std::vector<mpz_class> primeFactors(const mpz_class& divisor, u64 exponent);

}  // namespace gpuowl::trial
