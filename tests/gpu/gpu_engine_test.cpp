#include "gpu/gpu_engine.h"

#include <future>

#include "device/test_device.h"
#include "engine/known_answer.h"
#include "gpu/twin_engines.h"

namespace gpuowl::gpu {

namespace {

Gpu testGpu() { return openGpu({&testDevice(), {}, {}}); }

std::unique_ptr<GpuEngine> engineFor(const char* spec, u64 exponent) {
  return makeGpuEngine(testGpu(), parsePlan(spec), exponent);
}

struct Shape {
  const char* name;
  const char* spec;
  bool oneUnit = false;  // fitted to so small a device that its work-groups run in many waves
};
void PrintTo(const Shape& shape, std::ostream* out) { *out << shape.name; }

// Every arithmetic, every prime-power radix of each kind of ring, and every knob that needs no PTX.
constexpr std::array SHAPES{
    Shape{"Fp64", FLOAT_PLAN},
    Shape{"Fp64InManyRounds", "fp64:3x2x5x7:9x8:FUSED=1:COLUMN_THREADS=8:ROW_THREADS=8:TICKETS=1", true},
    Shape{"Fp64FourColumns", "fp64:2x16:11:13x8:COLUMNS=4:RUN=286:FUSED=0:ROW_SPLIT=1:ROW_THREADS=8"},
    Shape{"Fp64TwoMiddles", "fp64:6x15:3x2:10x2:COLUMNS=1:FUSED=0"},
    Shape{"M31AndM61", "m31+m61:2x14:4x4:FUSED=0:RINGS_APART=0"},
    Shape{"Fp32AndM61", "fp32+m61:4x2x2:2x2x8:FUSED=1:COLUMN_SPLIT=1:ROW_SPLIT=1:ROW_THREADS=8:COLUMN_BARE=1"},
    Shape{"Fp32AndM61InFifths", "fp32+m61:4x4x10:2x2x2x4:FUSED=0:ROW_SPLIT=1:ROW_BARE=1:ROW_AHEAD=3:COLUMN_BARE=1"},
    Shape{"M61", "m61:2x9:16:2x2:FUSED=0"},
    Shape{"Fp32AndM31AndM61", "fp32+m31+m61:4x2x3:2x2:4x2:COLUMNS=1:FUSED=1:COLUMN_SPLIT=1"},
    Shape{"Fp32AndM31", "fp32+m31:2x2x2x12:2:2x2x2x2:FUSED=0:COLUMN_THREADS=8:ROW_THREADS=8"},
    Shape{"Fp64AndM31", "fp64+m31:2x8:4x2x4:FUSED=0:COLUMN_AHEAD=1:ROW_AHEAD=1:ROW_BARE=1"},
    Shape{"M31", INTEGER_PLAN},
    Shape{"Fp32", "fp32:2x12:4x4:COLUMNS=4:FUSED=1"},
};

class Kernels : public testing::TestWithParam<Shape> {};
INSTANTIATE_TEST_SUITE_P(Plans, Kernels, testing::ValuesIn(SHAPES));

void expectAgreement(const Shape& shape, const Plan& plan, u64 exponent, bool withChecksums = false) {
  if (plan.arithmetic->has(Ring::f64) && !testDevice().fp64) { GTEST_SKIP() << "the device has no FP64"; }
  Gpu gpu = testGpu();
  if (shape.oneUnit) { gpu.hardware.units = 1; }
  const auto engine = makeGpuEngine(gpu, plan, exponent);
  const Checking checksums = withChecksums ? engine->keepChecksums() : Checking();
  EXPECT_EQ(checksums.storage != nullptr, withChecksums);
  EXPECT_TRUE(passesKnownAnswer(*engine)) << exponent;
  TwinEngines twins(*engine);
  twins.checkRandomSequence();
  twins.checkSmallValues();
}

TEST_P(Kernels, AgreeWithGmpAtBothEndsOfTheRange) {
  const Plan plan = parsePlan(GetParam().spec);
  ASSERT_LT(plan.minExponent(), plan.maxExponent());
  for (const u64 exponent : {plan.minExponent(), plan.maxExponent()}) { expectAgreement(GetParam(), plan, exponent); }
}

// All shapes take minutes to compile, so the suite has a skewed one and a plain one. docs/developing.md runs the rest.
class NegacyclicKernels : public Kernels {};
INSTANTIATE_TEST_SUITE_P(Plans, NegacyclicKernels, testing::Values(SHAPES[1], SHAPES[4]));
INSTANTIATE_TEST_SUITE_P(DISABLED_All, NegacyclicKernels, testing::ValuesIn(SHAPES));

TEST_P(NegacyclicKernels, AgreeWithGmpAtBothEndsOfTheRange) {
  Plan plan = parsePlan(GetParam().spec);
  plan.negacyclic = true;
  for (const u64 exponent : {plan.minExponent(), plan.maxExponent()}) { expectAgreement(GetParam(), plan, exponent); }
}

// tools/faults.py shows that faults break the checksums; here no sound work may.
class CheckedKernels : public Kernels {};
INSTANTIATE_TEST_SUITE_P(Plans, CheckedKernels, testing::Values(SHAPES[0]));
INSTANTIATE_TEST_SUITE_P(DISABLED_All, CheckedKernels, testing::ValuesIn(SHAPES));

TEST_P(CheckedKernels, AgreeWithGmpAtBothEndsOfTheRange) {
  const Plan plan = parsePlan(GetParam().spec);
  for (const u64 exponent : {plan.minExponent(), plan.maxExponent()}) {
    expectAgreement(GetParam(), plan, exponent, true);
  }
}

// The first sample of round-off comes after 255 squarings. Until then only the carries are summed.
TEST(GpuEngine, ChecksumsShowAFaultAtTheNextSampleWithoutAnyReading) {
  if (!testDevice().fp64) { GTEST_SKIP() << "the device has no FP64"; }
  const auto engine = engineFor(FLOAT_PLAN, parsePlan(FLOAT_PLAN).maxExponent());
  Checking checksums = engine->keepChecksums();
  Reg x = engine->load(4);
  engine->square(x, 300, {.addend = -2});
  EXPECT_FALSE(engine->takeHealth().mismatch);

  checksums = {};
  engine->square(x, 1);  // unknown to the ledger
  checksums = engine->keepChecksums();
  engine->square(x, 300, {.addend = -2});
  EXPECT_TRUE(engine->takeHealth().mismatch);
}

TEST(Shapes, CoverEveryArithmetic) {
  for (const Arithmetic& arithmetic : arithmetics()) {
    const auto isOfIt = [&](const Shape& shape) { return parsePlan(shape.spec).arithmetic == &arithmetic; };
    EXPECT_TRUE(std::ranges::any_of(SHAPES, isOfIt)) << arithmetic.name;
  }
}

// The carry and the weighing change their ways as words outgrow 32 bits.
TEST(GpuEngine, AgreesWithGmpAtEachWordLengthNear32Bits) {
  if (!testDevice().fp64) { GTEST_SKIP() << "the device has no FP64"; }
  const Plan plan = parsePlan("fp64+m31:2x4:2x4:FUSED=0");
  for (u64 bits = 28; bits <= 33; ++bits) {
    const auto engine = makeGpuEngine(testGpu(), plan, plan.words() * bits + plan.words() / 2 + 1);
    TwinEngines(*engine).checkRandomSequence();
  }
}

mpz_class threeSquared(Engine& engine, u64 times) {
  Reg x = engine.load(3);
  engine.square(x, times);
  return engine.read(x);
}

// A short carry of the shorter words ends just below what rounding adds.
TEST(GpuEngine, AgreesWithGmpOnTheLongestWordsWithShortCarries) {
  if (!testDevice().fp64) { GTEST_SKIP() << "the device has no FP64"; }
  const Plan plan = parsePlan(FLOAT_PLAN);
  for (const u64 bits : {18, 19}) {
    const u64 exponent = plan.words() * bits + plan.words() / 2 + 1;
    ASSERT_TRUE(plan.hasShortCarries(exponent, true));
    const auto engine = makeGpuEngine(testGpu(), plan, exponent, Purpose::timing);
    EXPECT_TRUE(threeSquared(*engine, 30) == threeSquared(*makeGmpEngine({exponent}), 30)) << bits;
  }
}

// Unless their mean is zero, it swamps them.
TEST(GpuEngine, AgreesWithGmpOnShortWordsInALongTransform) {
  const auto engine = engineFor("fp32:4x16x8:16x16x8:COLUMNS=4:FUSED=0:COLUMN_BARE=1", 7'340'033);
  TwinEngines(*engine).checkBriefly();
}

// Plans for the largest exponents have these.
TEST(GpuEngine, SquaresWithEveryRadixFrom18To28) {
  if (!testDevice().fp64) { GTEST_SKIP() << "the device has no FP64"; }
  for (const char* spec : {"fp64:2x24:18x20:2x2:FUSED=0", "fp64:2x2:22x26:28x2:FUSED=0"}) {
    const Plan plan = parsePlan(spec);
    const auto engine = makeGpuEngine(testGpu(), plan, plan.maxExponent(), Purpose::timing);
    EXPECT_TRUE(threeSquared(*engine, 30) == threeSquared(*makeGmpEngine({plan.maxExponent()}), 30)) << spec;
  }
}

// Squarings wait for others to join them, and a read would send them on their way.
TEST(GpuEngine, KeepsTheOrderOfWorkThatIsNotReadUntilTheEnd) {
  const auto work = [](Engine& engine) {
    Reg x = engine.load(3), y = engine.load(5);
    for (u64 round = 0; round < 200; ++round) {
      engine.square(x, 1 + round % 3);
      engine.square(y, 1, {1, -2});
      {
        Reg dropped = engine.load(7);
        engine.square(dropped, 1);
      }
      Reg reused = engine.load(0);
      engine.add(reused, y);
      engine.square(y, 1);
      engine.mul(x, engine.prepare(reused));
    }
    return mpz_class(engine.read(x) + engine.read(y));
  };
  EXPECT_TRUE(work(*engineFor(FLOAT_PLAN, PRIME_EXPONENT)) == work(*makeGmpEngine({PRIME_EXPONENT})));
}

TEST(GpuEngine, ReportsTooManyBitsPerWord) {
  for (const char* spec : {FLOAT_PLAN, INTEGER_PLAN}) {
    const Plan plan = parsePlan(spec);
    const auto engine = engineFor(spec, plan.maxExponent() + 2 * plan.words());
    threeSquared(*engine, 400);  // the round-off of plain squarings is only sampled
    EXPECT_FALSE(engine->takeHealth().trusted()) << spec;
    EXPECT_EQ(engine->takeHealth().roundOff, 0) << spec;
  }
}

TEST(GpuEngine, KeepsASnapshotPastLaterWorkAndItsOwnEnd) {
  auto engine = engineFor(FLOAT_PLAN, PRIME_EXPONENT);
  std::vector<Snapshot> snapshots;
  for (Reg x = engine->load(3); snapshots.size() < 3; engine->square(x, 1)) {
    snapshots.push_back(engine->snapshot(x));
  }
  engine.reset();
  EXPECT_EQ(snapshots[2](), 81);
  EXPECT_EQ(snapshots[1](), 9);
  EXPECT_EQ(std::async(std::launch::async, snapshots[0]).get(), 3);
}

TEST(GpuEngine, LeavesNothingThatHoldsTheContext) {
  const device::Device& device = freshDevice();
  const std::weak_ptr<device::Context> context = device.context();
  auto engine = makeGpuEngine(openGpu({&device}), parsePlan(FLOAT_PLAN), PRIME_EXPONENT);
  device.release();
  EXPECT_EQ(threeSquared(*engine, 2), 81);
  EXPECT_EQ(device.context(), context.lock());
  engine.reset();
  device.release();
  EXPECT_TRUE(context.expired());
}

TEST(GpuEngine, RefusesAPlanThatTheDeviceCannotRun) {
  Gpu gpu = testGpu();
  gpu.hardware.fp64 = false;
  EXPECT_THROW(makeGpuEngine(gpu, parsePlan(FLOAT_PLAN), PRIME_EXPONENT), InputError);
}

void expectRightSquarings() {
  const auto engine = engineFor(FLOAT_PLAN, PRIME_EXPONENT);
  EXPECT_TRUE(threeSquared(*engine, 600) == threeSquared(*makeGmpEngine({PRIME_EXPONENT}), 600));
  EXPECT_TRUE(engine->takeHealth().trusted());
}

TEST(FusedCarry, ServesTwoEnginesAtOnce) {
  auto other = std::async(std::launch::async, expectRightSquarings);
  expectRightSquarings();
  other.get();
}

// PoCL reads its settings once, so this needs a new process.
TEST(FusedCarry, RunsOnOneCpuThread) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [] {
    setenv("POCL_MAX_PTHREAD_COUNT", "1", 1);
    setenv("POCL_CPU_MAX_CU_COUNT", "1", 1);
    expectRightSquarings();
    _exit(HasFailure() || (!testDevice().gpu && testDevice().units != 1) ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

}  // namespace

}  // namespace gpuowl::gpu
