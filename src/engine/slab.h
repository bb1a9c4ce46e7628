// Prepared values side by side, as the coefficients of polynomials that are multiplied without leaving that form.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "engine/engine.h"

namespace gpuowl::inline engine {

// A convolution runs at the next of the lengths 8, 16, 24, 32, 48, 64 ... Every ring has the roots for 2^k and 3 * 2^k.
constexpr u32 convolutionLength(u32 count) {
  const u32 power = std::bit_ceil(count < 8 ? 8 : count);
  return power > 16 && power / 4 * 3 >= count ? power / 4 * 3 : power;
}

// The spare bits in a word that a sum of so many products needs. Its coefficients grow as the root of their number,
// and fourfold with each bit. The second term is for the round-off of the transform across the slab.
inline double headroomBits(u64 products) { return std::log2(static_cast<double>(products)) / 4 + 0.05; }

// A list of slots, of which the i-th is base + |start + i| mod period. The kernels have the same struct, and need
// |start + i| < 2 period. Only a mirrored list may have a negative start.
struct Slots {
  u32 base = 0;
  i32 start = 0;
  u32 period = 1;
  u32 count = 0;

  // From `first` on.
  static constexpr Slots row(u32 first, u32 count) { return {first, 0, count, count}; }
  // Down to `centre` and up again: the coefficients of a polynomial that is the same in X and 1/X.
  static constexpr Slots mirrored(u32 centre, u32 degree) {
    return {centre, -static_cast<i32>(degree), degree + 1, 2 * degree + 1};
  }

  u32 operator[](u32 i) const { return base + static_cast<u32>(std::abs(start + static_cast<i32>(i))) % period; }
};

// Each slot holds a *factor*, which put() leaves, or a *sum*, which convolve() leaves. Calls only enqueue work.
class Slab {
 public:
  virtual ~Slab() = default;

  virtual void put(u32 slot, const Reg& x) = 0;
  virtual Prepared factor(u32 slot) = 0;  // takes no memory, and is good until the slot changes
  virtual void take(Reg& to, u32 sum) = 0;

  // sums[k] <- the coefficient of X^(first + k) in (a[0] + a[1] X + ...) (b[0] + b[1] X + ...), where a and b are
  // factors, which the sums may overwrite.
  virtual void convolve(Slots sums, Slots a, Slots b, u32 first) = 0;
};

// The shortest cyclic convolution that gives those coefficients unspoiled. It must be within longestConvolution.
constexpr u32 lengthNeeded(Slots sums, Slots a, Slots b, u32 first) {
  return std::max({a.count, b.count, first + sums.count, a.count + b.count - 1 - first});
}

}  // namespace gpuowl::inline engine
