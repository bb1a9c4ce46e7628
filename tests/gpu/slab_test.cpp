// Convolutions across registers, and P-1's stage 2, on real kernels.
#include "device/test_device.h"
#include "engine/gmp_engine.h"
#include "engine/slab_check.h"
#include "factor/pm1/power.h"
#include "factor/stage2/choice.h"
#include "gpu/convolution.h"
#include "gpu/gpu_engine.h"

namespace gpuowl::gpu {

namespace {

// The largest that leaves the headroom for so many products.
u64 exponentWithRoom(const Plan& plan, u32 products) {
  u64 exponent = plan.maxExponent();
  while (plan.arithmetic->spareBits(plan.words(), exponent) < headroomBits(products)) { --exponent; }
  return exponent;
}

class Slabs : public testing::TestWithParam<const char*> {};
// With middle passes, with rows that take turns, and with stacks of tiles.
INSTANTIATE_TEST_SUITE_P(Plans, Slabs,
                         testing::Values("fp64:6x15:3x2:10x2:COLUMNS=1:FUSED=0",
                                         "fp32+m61:4x2x2:2x2x8:FUSED=0:COLUMN_SPLIT=1:ROW_SPLIT=1:ROW_THREADS=8",
                                         "m31:2x4:4x4:FUSED=0"));

TEST_P(Slabs, ConvolveAsTheDefinitionSays) {
  const Plan plan = parsePlan(GetParam());
  if (plan.arithmetic->has(Ring::f64) && !testDevice().fp64) { GTEST_SKIP() << "the device has no FP64"; }
  const auto engine = makeGpuEngine(openGpu({&testDevice()}), plan, exponentWithRoom(plan, 53));
  for (const u32 length : {5, 16, 24, 30, 96, 128}) { expectRightConvolution(*engine, length); }
  EXPECT_TRUE(engine->takeHealth().trusted());
}

TEST(Slab, ConvolvesInSmallGroupsAndInLargeOnesAmongWorkers) {
  const Plan plan = parsePlan("m31:2x4:4x4:FUSED=0");
  Gpu gpu = openGpu({&testDevice()});
  gpu.hardware.workers = 2;
  const auto engine = makeGpuEngine(gpu, plan, exponentWithRoom(plan, 300));
  for (const u32 length : {5, 512, 600}) { expectRightConvolution(*engine, length); }
}

TEST(Slab, ServesStage2AsGmpDoesAcrossSeveralBuffers) {
  const Plan plan = parsePlan(INTEGER_PLAN);
  Gpu gpu = openGpu({&testDevice()});
  gpu.hardware.maxBufferBytes = 12 * slotBytes(plan);
  const auto engine = makeGpuEngine(gpu, plan, exponentWithRoom(plan, 17));
  const auto oracle = makeGmpEngine(engine->modulus());
  const mpz_class x = powerMod(3, 1'000'003, engine->modulus().value()), one = 1;

  for (const auto method : {run::Stage2Method::pairing, run::Stage2Method::polynomial}) {
    const factor::Stage2Choice choice(100, 6000, {engine->modulus().exponent, engine->info()}, method);
    ASSERT_EQ(choice.isPolynomial(), method == run::Stage2Method::polynomial);
    const auto productOn = [&](Engine& some) {
      factor::PowerElement element(some, x);
      const auto product = choice.start(some, {element, {&one, 1}, 100, 6000});
      while (product->covered() < 6000 && product->advance()) {}
      return product->check();
    };
    EXPECT_TRUE(productOn(*engine) == productOn(*oracle).value()) << choice.description();
  }
  EXPECT_TRUE(engine->takeHealth().trusted());
}

TEST(Slab, ReportsTheRoundOffOfSumsWithoutHeadroom) {
  const Plan plan = parsePlan(FLOAT_PLAN);
  if (!testDevice().fp64) { GTEST_SKIP() << "the device has no FP64"; }
  const auto engine = makeGpuEngine(openGpu({&testDevice()}), plan, plan.maxExponent());
  constexpr u32 COUNT = 512;
  const std::unique_ptr<Slab> slab = engine->makeSlab(2 * COUNT);
  Reg x = engine->load(3);
  engine->square(x, 20);
  for (u32 slot = 0; slot < 2 * COUNT; ++slot) {
    engine->square(x, 1);
    slab->put(slot, x);
  }
  EXPECT_TRUE(engine->takeHealth().trusted());
  slab->convolve(Slots::row(0, 1), Slots::row(0, COUNT), Slots::row(COUNT, COUNT), COUNT - 1);
  slab->take(x, 0);
  EXPECT_FALSE(engine->takeHealth().trusted());
}

}  // namespace

}  // namespace gpuowl::gpu
