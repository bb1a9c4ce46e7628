#include "factor/divisor.h"

#include <gtest/gtest.h>

#include "base/bigint.h"
#include "factor/pm1/exponent.h"

namespace gpuowl::factor {

TEST(Stage1Exponent, IsTwiceTheExponentTimesTheLcmUpToB1) {
  mpz_class multiple = 27'720;  // of all up to 12
  EXPECT_EQ(stage1Exponent(101, 0, 3), 202 * multiple);
  for (unsigned b1 = 13; b1 <= 300; ++b1) {
    multiple = lcm(multiple, mpz_class(b1));
    EXPECT_EQ(stage1Exponent(101, 0, b1), 202 * multiple);
    EXPECT_EQ(stage1Exponent(101, 0, b1 / 3) * stage1Exponent(101, b1 / 3, b1), 2 * 202 * multiple);
  }
}

// 2^29 - 1 is 233 * 1103 * 2089.
TEST(Divisor, LeavesOutKnownFactors) {
  EXPECT_EQ(findDivisor(29, {}, 233 * 1103 * 5, {10, 10}), 233 * 1103);
  EXPECT_EQ(findDivisor(29, {233}, 233 * 1103 * 5, {10, 10}), 1103);
  EXPECT_FALSE(findDivisor(29, {233}, 233 * 5, {10, 10}));
}

TEST(Divisor, SeparatesFactorsThatComeAllAtOnce) {
  for (const u64 p : {11, 23, 29, 37, 41, 43, 47, 53, 59, 67, 71, 73}) {
    const mpz_class divisor = findDivisor(p, {}, 0, {3000, 100'000}).value_or(1);
    EXPECT_TRUE(divisor > 1 && divisor < mersenne(p) && mersenne(p) % divisor == 0) << p;
  }
}

TEST(Divisor, IsNeverTheWholeNumber) {
  for (const u64 p : {3, 5, 13, 31, 61, 9697}) { EXPECT_FALSE(findDivisor(p, {}, 0, {3000, 3000})) << p; }
  EXPECT_FALSE(findDivisor(11, {23}, 0, {100, 100}));
}

}  // namespace gpuowl::factor
