// The two tables that the kernels read: roots, which depend on the plan alone, and places, which add the exponent.
#pragma once

#include <string>

#include "gpu/abi/checksum.h"
#include "plan/plan.h"

namespace gpuowl::gpu {

using namespace plan;  // this layer runs plans, and speaks their language throughout

// Byte offsets of one ring's tables among the roots.
struct RootOffsets {
  u64 column;
  u64 lastColumn;  // of the last column stage
  u64 middle;
  u64 row;
  u64 rowFactors, rowTables;
};

// In the order of the arithmetic's rings.
std::vector<RootOffsets> rootOffsets(const Plan& plan);
std::string rootTable(const Plan& plan);
// How many roots the middle passes before this one have.
u64 middleRootsBefore(const Plan& plan, u32 stage);

// The `Places` and the `LegPlaces` of kernels/carry/place.cl, and the size of a `Place`.
u32 placeBytes(const Arithmetic& arithmetic);
std::string placeTable(const Plan& plan, u64 exponent);
std::string legPlacesArgument(const Plan& plan, u64 exponent);

// The `Factors` and the `LegFactors` of kernels/carry/checksum.cl.
std::string checksumTable(const Plan& plan, const ChecksumFactors& factors);
std::string legFactorsArgument(const Plan& plan, const ChecksumFactors& factors);

}  // namespace gpuowl::gpu
