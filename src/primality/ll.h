// The Lucas-Lehmer test: s(0) = 4, s(k) = s(k - 1)^2 - 2, and 2^p - 1 is prime exactly when s(p - 2) is 0.
#pragma once

#include "run/recovery.h"
#include "run/settings.h"

namespace gpuowl::primality {

// Both throw Stopped, once saved, after a stop request or -iters.
Result runLl(u64 exponent, const run::RunSettings& settings, run::Recovery& recovery);
// The res64 of s(iterations).
u64 llResidue(u64 exponent, u64 iterations, const run::RunSettings& settings, run::Recovery& recovery);

}  // namespace gpuowl::primality
