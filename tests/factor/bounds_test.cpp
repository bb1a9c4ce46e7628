#include "factor/bounds.h"

#include <gtest/gtest.h>

namespace gpuowl::factor {

namespace {

constexpr Prospect WAVEFRONT{
    .exponent = 136'279'841, .factoredBits = 77, .testsSaved = 1.3, .costPerMultiplication = 1.2, .maxOffsets = 200};

}  // namespace

// The expected values are AutoPrimeNet 1.2.2's.
TEST(Bounds, ChanceAgreesWithAnotherEstimate) {
  EXPECT_NEAR(factorChance(136'279'841, 77, {1'000'000, 1'000'000}), 0.01605, 0.0003);
  EXPECT_NEAR(factorChance(136'279'841, 77, {1'000'000, 30'000'000}), 0.04059, 0.0006);
  EXPECT_NEAR(factorChance(20'996'011, 68, {100'000, 3'000'000}), 0.03631, 0.0006);
}

TEST(Bounds, ChoiceSavesMoreThanHalfOrTwiceEitherBound) {
  const auto [b1, b2] = chooseBounds(WAVEFRONT, {});
  const double saving = expectedSaving(WAVEFRONT, {b1, b2});
  EXPECT_GT(saving, 0);
  for (const Bounds other : {Bounds{b1 / 2, b2}, Bounds{b1 * 2, b2}, Bounds{b1, b2 / 2}, Bounds{b1, b2 * 2}}) {
    EXPECT_GT(saving, expectedSaving(WAVEFRONT, other));
  }
}

TEST(Bounds, ChoiceFollowsDepthTestsSavedSpeedAndMemory) {
  const auto chosenWith = [](auto member, auto value) {
    Prospect prospect = WAVEFRONT;
    prospect.*member = value;
    return chooseBounds(prospect, {});
  };
  const Bounds usual = chooseBounds(WAVEFRONT, {});
  EXPECT_LT(chosenWith(&Prospect::factoredBits, 86).b1, usual.b1);
  EXPECT_GT(chosenWith(&Prospect::testsSaved, 3).b1, usual.b1);
  EXPECT_GT(chosenWith(&Prospect::costPerBit, 0.3).b1, usual.b1);
  EXPECT_LT(chosenWith(&Prospect::costPerMultiplication, 3).b2, usual.b2);
  EXPECT_LT(chosenWith(&Prospect::maxOffsets, 2).b2, usual.b2);
}

TEST(Bounds, GivenOnesAreKept) {
  EXPECT_EQ(chooseBounds(WAVEFRONT, {3, 5'000'000'000}), (Bounds{3, 5'000'000'000}));
  EXPECT_EQ(chooseBounds(WAVEFRONT, {5000, 100}), (Bounds{5000, 5000}));
  EXPECT_EQ(chooseBounds(WAVEFRONT, {5000, 0}).b1, 5000);
  EXPECT_EQ(chooseBounds(WAVEFRONT, {0, 50}), (Bounds{50, 50}));
}

}  // namespace gpuowl::factor
