// Products of polynomials by Kronecker's substitution: with a large enough power of 2 for X, they are integers.
#pragma once

#include <vector>

#include "engine/slab.h"

namespace gpuowl::inline engine {

// Slab::convolve without any reduction, for slots that hold values in [0, 2^bits).
void convolveIntegers(std::vector<mpz_class>& values, u64 bits, Slots sums, Slots a, Slots b, u32 first);

}  // namespace gpuowl::inline engine
