// Prepared values side by side, as the coefficients of polynomials that are multiplied without leaving that form.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "engine/engine.h"

namespace gpuowl::inline engine {

// A convolution runs at the next length of the form 2^k or 3 * 2^k, from 8 up. Every ring has the roots for those.
constexpr u32 convolutionLength(u32 count) {
  const u32 power = std::bit_ceil(count < 8 ? 8 : count);
  return power > 16 && power / 4 * 3 >= count ? power / 4 * 3 : power;
}

// The spare bits in a word that a sum of so many products needs. Its coefficients grow as the root of their number,
// and fourfold with each bit. The second term is for the round-off of the transform across the slab.
inline double headroomBits(u64 products) { return std::log2(static_cast<double>(products)) / 4 + 0.05; }

// Each slot holds a *factor*, which put() leaves, or a *sum*, which convolve() leaves. Calls only enqueue work.
class Slab {
 public:
  using Slots = std::span<const u32>;

  virtual ~Slab() = default;

  virtual void put(u32 slot, const Reg& x) = 0;
  virtual void multiply(Reg& to, const Reg& x, u32 factor) = 0;  // to <- x * factor; `to` may be x
  virtual void take(Reg& to, u32 sum) = 0;

  // sums[k] <- the coefficient of X^(first + k) in (a[0] + a[1] X + ...) (b[0] + b[1] X + ...), where a and b are
  // factors. Those two may name a slot many times, and `sums` may overwrite them.
  virtual void convolve(Slots sums, Slots a, Slots b, u32 first) = 0;
};

// The shortest cyclic convolution that gives those coefficients unspoiled. It must be within longestConvolution.
constexpr u32 lengthNeeded(Slab::Slots sums, Slab::Slots a, Slab::Slots b, u32 first) {
  return static_cast<u32>(std::max({a.size(), b.size(), first + sums.size(), a.size() + b.size() - 1 - first}));
}

}  // namespace gpuowl::inline engine
