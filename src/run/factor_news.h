// The sentence for a factor, whichever method found it.
#pragma once

#include <gmpxx.h>

#include <string_view>
#include <vector>

#include "base/types.h"

namespace gpuowl::run {

void sayFactors(u64 exponent, const std::vector<mpz_class>& factors, std::string_view method);

}  // namespace gpuowl::run
