#include "factor/pm1/pairing.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <primesieve.hpp>
#include <random>

namespace gpuowl::factor {

namespace {

// Walks the whole plan, expects it to miss no prime and never to go back, and returns its number of terms.
u64 expectCovers(const Layout& layout, u64 from, u64 to) {
  std::vector<bool> served(to - from + 1);
  u64 terms = 0;
  u64 lastCentre = 0;
  for (u64 start = from; start < to;) {
    const Segment segment = planSegment(layout, start, to);
    for (const auto [centre, offset] : segment.terms) {
      EXPECT_TRUE(centre % layout.stride == 0 && centre >= lastCentre) << centre;
      lastCentre = centre;
      for (const u64 n : {centre - layout.offsets[offset], centre + layout.offsets[offset]}) {
        if (start < n && n <= segment.end) { served[n - from] = true; }
      }
    }
    terms += segment.terms.size();
    start = segment.end;
  }
  primesieve::iterator primes(std::max(from, LARGEST_STRIDE_PRIME) + 1);
  for (u64 prime = primes.next_prime(); prime <= to; prime = primes.next_prime()) {
    EXPECT_TRUE(served[prime - from]) << prime << " with stride " << layout.stride;
  }
  return terms;
}

Layout bestLayout(u64 from, u64 to, u64 maxOffsets) {
  const LayoutChoice choice = chooseLayout(from, to, maxOffsets);
  EXPECT_LE(choice.offsetCount, maxOffsets);
  return makeLayout(choice.stride, choice.offsetCount);
}

}  // namespace

TEST(Pairing, CoversEveryPrimeOfAnyRangeInAnyMemory) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 60; ++i) {
    const u64 from = 2 + random() % (u64{1} << random() % 20);
    const u64 to = from + 1 + random() % (u64{1} << random() % 18);
    expectCovers(bestLayout(from, to, 1 + random() % (u64{1} << random() % 10)), from, to);
  }
}

TEST(Pairing, GoesBeyond32Bits) {
  const u64 from = (u64{1} << 32) - 200'000;
  expectCovers(makeLayout(30, 40), from, from + 400'000);
}

TEST(Pairing, PlansASegmentWhoseSizeDoesNotDependOnB2) {
  const Layout layout = makeLayout(210, 48);
  EXPECT_EQ(planSegment(layout, 1'000'000, 1'000'000'000'000).end, planSegment(layout, 1'000'000, 30'000'000).end);
}

// 1200 registers of exponent 136279841 fit in 80 GB.
TEST(Pairing, TakesUnderTwoMultiplicationsForThreePrimes) {
  const u64 b1 = 1'000'000;
  const u64 b2 = 30'000'000;
  const Layout layout = bestLayout(b1, b2, 1200);
  const u64 centres = (b2 - b1) / layout.stride;
  const auto counted = static_cast<double>(expectCovers(layout, b1, b2) + 2 * centres);
  EXPECT_LT(counted / static_cast<double>(primesieve::count_primes(b1, b2)), 0.6);
  EXPECT_NEAR(chooseLayout(b1, b2, 1200).multiplications / counted, 1, 0.03);
}

}  // namespace gpuowl::factor
