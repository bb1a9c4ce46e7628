// From a P-1 residue to a factor that may be reported. All on the host.
#pragma once

#include <gmpxx.h>

#include <optional>
#include <vector>

#include "factor/bounds.h"

namespace gpuowl::factor {

// Above this exponent no P-1 run finds every factor at once, so a residue that claims to is a fault of the device.
constexpr u64 LARGEST_SMOOTH_EXPONENT = 5000;

// A proper factor of 2^p - 1 over its known factors, taken from their GCD with `multiple` and confirmed by division.
// It may be composite. Takes about a minute at p = 136 million, and cannot be interrupted.
std::optional<mpz_class> findDivisor(u64 p, const std::vector<mpz_class>& knownFactors, const mpz_class& multiple,
                                     Bounds bounds);

}  // namespace gpuowl::factor
