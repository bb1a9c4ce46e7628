#include "plan/arithmetic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "base/text.h"

namespace gpuowl::plan {

namespace {

double mostBitsByCoefficients(const Arithmetic& arithmetic, double words) {
  return arithmetic.bitsAt4M - arithmetic.bitsPerDoubling * (std::log2(words) - 22);
}

// Three times the largest carry must fit a long.
double mostBitsByCarries(double words) { return 59.7 - std::log2(words) / 2; }

}  // namespace

std::string_view nameOf(Ring ring) { return std::array{"f64", "f32", "m31", "m61"}.at(static_cast<size_t>(ring)); }

bool Arithmetic::has(Ring ring) const { return std::ranges::count(rings, ring) != 0; }

Ring Arithmetic::largestRing() const { return *std::ranges::max_element(rings.rbegin(), rings.rend(), {}, elemBytes); }

u32 Arithmetic::bytesPerValue() const {
  u32 bytes = 0;
  for (Ring ring : rings) { bytes += elemBytes(ring); }
  return bytes;
}

u64 Arithmetic::maxExponent(u64 words) const {
  const auto count = static_cast<double>(words);
  return static_cast<u64>(count * std::clamp(mostBitsByCoefficients(*this, count), 0.0, mostBitsByCarries(count)));
}

// A carry grows as its coefficient does, but only twofold with each bit of a word.
double Arithmetic::spareBits(u64 words, u64 exponent) const {
  const auto count = static_cast<double>(words);
  const double bits = static_cast<double>(exponent) / count;
  return std::min(mostBitsByCoefficients(*this, count) - bits, (mostBitsByCarries(count) - bits) / 2);
}

std::span<const Arithmetic> arithmetics() {
  using enum Ring;
  static const std::vector<Arithmetic> all{
      {0, "FP64", {f64}, 4, 18.45, 0.28},
      {1, "M31+M61", {m31, m61}, 8, 39.4, 0.26},
      {2, "FP32+M61", {f32, m61}, 8, 34.45, 0.28},
      {3, "M61", {m61}, 4, 23.9, 0.26},
      {4, "FP32+M31+M61", {f32, m31, m61}, 8, 49.9, 0.28},
      {50, "FP32+M31", {f32, m31}, 4, 19.4, 0.28},
      {51, "FP64+M31", {f64, m31}, 8, 33.85, 0.29},
      {52, "M31", {m31}, 4, 8.9, 0.26},
      {53, "FP32", {f32}, 4, 3.72, 0.32},
  };
  return all;
}

const Arithmetic* findArithmetic(std::string_view text) {
  for (const Arithmetic& arithmetic : arithmetics()) {
    if (text == std::to_string(arithmetic.number) || upperCase(text) == arithmetic.name) { return &arithmetic; }
  }
  return nullptr;
}

}  // namespace gpuowl::plan
