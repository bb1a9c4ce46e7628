#include "engine/gmp_engine.h"

#include <gtest/gtest.h>

#include "base/bigint.h"

namespace gpuowl::inline engine {

TEST(GmpEngine, ReducesIntoTheHalfOpenRange) {
  auto engine = makeGmpEngine(61);
  EXPECT_EQ(engine->read(engine->load(mersenne(61))), 0);
  EXPECT_EQ(engine->read(engine->load(-1)), mersenne(61) - 1);
  EXPECT_EQ(engine->read(engine->load(mpz_class(5) << 122)), 5);
}

TEST(GmpEngine, FindsAKnownPrimeWhateverTheShift) {
  for (u64 shift : {0, 1, 100}) {
    auto engine = makeGmpEngine(127);
    Reg x = engine->load(mpz_class(4) << shift);
    engine->square(x, 124, {1, -2, shift});
    EXPECT_NE(engine->read(x), 0);
    engine->square(x, 1, {1, -2, low64((toBig(shift) << 124) % 127)});
    EXPECT_EQ(engine->read(x), 0);
  }
}

}  // namespace gpuowl::inline engine
