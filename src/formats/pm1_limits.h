// The largest bounds that a P-1 task may have.
#pragma once

#include "base/types.h"

namespace gpuowl::inline formats {

constexpr u64 MAX_B1 = 1'000'000'000;
constexpr u64 MAX_B2 = 1'000'000'000'000'000;

}  // namespace gpuowl::inline formats
