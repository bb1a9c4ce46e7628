#include "tune/store.h"

#include <algorithm>

#include "base/sandbox.h"
#include "device/test_device.h"
#include "tune/budget.h"
#include "tune/range.h"

namespace gpuowl::tune {

namespace {

// As release 1 wrote it, after a line of PRPLL's.
constexpr std::string_view PRPLL_LINE = "  160.2 512:15:512:201:0 # 143413741\n";
constexpr std::string_view RELEASE_1_LINES =
    "twopass-1\tOwl 9000\t1.0\ttuned\tall-types\t9689\t10.0\tfp64:4x4:4x4:FUSED=1\n"
    "twopass-1\tOwl 9000\t1.0\tfirst-run\tone-type\t9689\t5.0\tm31:4x7:4x4\n";

class Store : public Sandbox {
 protected:
  Store() {
    card.name = "Owl 9000";
    card.driver = "1.0";
    card.launcher = "OpenCL";
  }

  [[nodiscard]] DeviceSetup asking(std::string_view fft, const Knobs& knobs = {}) const {
    DeviceSetup setup = usual;
    setup.request = parseRequest(fft);
    setup.request.knobs = knobs;
    return setup;
  }
  void remember(const DeviceSetup& setup, const char* spec, double micros, bool thorough = true) const {
    PlanStore(root, true).remember(setup, PRIME_EXPONENT, {parsePlan(spec), micros}, thorough);
  }
  [[nodiscard]] Recalled recall(const DeviceSetup& setup, u64 exponent = PRIME_EXPONENT) const {
    return PlanStore(root, true).recall(setup, exponent);
  }
  [[nodiscard]] std::string recalled(const DeviceSetup& setup, u64 exponent = PRIME_EXPONENT) const {
    const auto plan = recall(setup, exponent).best;
    return plan ? plan->spec() : "none";
  }

  device::Device card{{}, {}};
  DeviceSetup usual{{{&card}, {.memoryBytes = u64{8} << 30, .maxBufferBytes = u64{2} << 30, .fp64 = true}}, {}, {}};
};

TEST_F(Store, ServesTheExponentsOfTheSameSize) {
  remember(usual, FLOAT_PLAN, 10);
  const u64 most = parsePlan(FLOAT_PLAN).maxExponent();
  EXPECT_EQ(recalled(usual, most), FLOAT_PLAN);
  EXPECT_EQ(recalled(usual, most + 1), "none");
  PlanStore(root, true).remember(usual, 1'000'003, {parsePlan("fp64:16x16:16x8"), 20}, true);
  EXPECT_EQ(recalled(usual, 1'000'003), "fp64:16x16:16x8");
  EXPECT_EQ(recalled(usual, 500'009), "none");
  EXPECT_EQ(recalled(usual), FLOAT_PLAN);
}

TEST_F(Store, KeepsTwoGroupsOnAUnitForATwistedPlanOfRelease2) {
  DeviceSetup ada = usual;
  ada.gpu.hardware = familyLike("ada").hardware;
  const auto recalledAs = [&](const char* spec, u64 exponent) {
    PlanStore(root, true).remember(ada, exponent, {parsePlan(spec), 160}, true);
    return recalled(ada, exponent);
  };
  EXPECT_EQ(recalledAs("fp32+m61:4x4x8x7:8x8x8x4:ROW_SPLIT=1", 123'000'011),
            "fp32+m61:4x4x8x7:8x8x8x4:ROW_SPLIT=1:COLUMN_BARE=1");
  EXPECT_EQ(recalledAs("fp32+m61:4x8x8x3:8x8x8x4:ROW_SPLIT=1", 100'000'007), "fp32+m61:4x8x8x3:8x8x8x4:ROW_SPLIT=1");
}

TEST_F(Store, KeepsTheBestUnderAnyLimitForTheRunsWithThatLimit) {
  DeviceSetup noFp64 = usual, littleMemory = usual, imitation = usual;
  noFp64.limits = {"NO_FP64"};
  littleMemory.gpu.hardware.memoryBytes = 1 << 20;
  imitation.gpu.like = &familyLike("ada");
  constexpr u64 EXPONENT = 280'001;
  const Plan plan = parsePlan("m31+m61:8x8:8x8");
  ASSERT_LE(engineBytes(plan) + TEST_REGISTERS * plan.registerBytes(), littleMemory.gpu.hardware.memoryBytes);
  for (const DeviceSetup& limited :
       {noFp64, littleMemory, imitation, asking("m31+m61"), asking("1:8K"), asking("", {{Knob::resident, 0}})}) {
    removePath(root / "plans.txt");
    PlanStore(root, true).remember(limited, EXPONENT, {plan, 1}, false);
    EXPECT_EQ(recall(limited, EXPONENT).best, withKnobs(plan, limited.request.knobs)) << get("plans.txt");
    EXPECT_EQ(recalled(usual, EXPONENT), "none") << get("plans.txt");
  }
}

TEST_F(Store, ServesARunWithMoreLimitsWhereThePlanMeetsThem) {
  remember(usual, FLOAT_PLAN, 10);
  EXPECT_EQ(recalled(asking("fp64:512")), FLOAT_PLAN);
  EXPECT_EQ(recalled(asking("", {{Knob::run, 1}})), "fp64:4x4:4x4:RUN=1:FUSED=1");
  for (const char* fft : {"m31", "fp64:1K", "+1", "fp64:2x8:4x4"}) { EXPECT_EQ(recalled(asking(fft)), "none") << fft; }
  usual.gpu.hardware.fp64 = false;
  EXPECT_EQ(recalled(usual), "none");
}

TEST_F(Store, ServesARunThatAsksForTheSameStepInSize) {
  remember(asking("fp64:+1"), "fp64:4x5:4x4", 10);
  EXPECT_EQ(recalled(asking("fp64:+1")), "fp64:4x5:4x4");
  for (const char* fft : {"", "fp64", "+1", "fp64:+2"}) { EXPECT_EQ(recalled(asking(fft)), "none") << fft; }
}

TEST_F(Store, ReplacesATunedLineOnlyByAnotherOfTheSameLimits) {
  remember(asking("fp64"), FLOAT_PLAN, 10);
  EXPECT_EQ(recall(usual).rival, parsePlan(FLOAT_PLAN));
  for (const DeviceSetup& setup : {usual, asking("fp64")}) { remember(setup, "fp64:2x8:4x4", 9, false); }
  EXPECT_EQ(recalled(asking("fp64")), FLOAT_PLAN);
  remember(usual, INTEGER_PLAN, 20);
  EXPECT_EQ(recalled(usual), INTEGER_PLAN);
  remember(asking("fp64"), "fp64:8x2:4x4", 30);
  EXPECT_EQ(recalled(asking("fp64")), "fp64:8x2:4x4");
  EXPECT_EQ(std::ranges::count(get("plans.txt"), '\n'), 2);
}

TEST_F(Store, TrustsNoOtherCardOrDriverAndKeepsTheirLines) {
  remember(usual, FLOAT_PLAN, 10);
  for (std::string* field : {&card.name, &card.driver}) {
    const std::string before = get("plans.txt");
    *field += "1";
    EXPECT_EQ(recalled(usual), "none");
    remember(usual, INTEGER_PLAN, 20);
    EXPECT_EQ(recalled(usual), INTEGER_PLAN);
    EXPECT_TRUE(get("plans.txt").starts_with(before));
  }
}

TEST_F(Store, ReadsReleaseOnesFileAndThenLeavesItToPrpll) {
  put("tune.txt", std::string(PRPLL_LINE).append(RELEASE_1_LINES));
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(recalled(usual), FLOAT_PLAN);
    EXPECT_EQ(recalled(asking("m31")), INTEGER_PLAN);
    remember(asking("m61"), "m61:4x4:4x4", 30);
    EXPECT_EQ(get("tune.txt"), PRPLL_LINE);
    EXPECT_TRUE(get("plans.txt").starts_with(RELEASE_1_LINES));
  }
  EXPECT_TRUE(said("tune.txt:1: timings from another card, driver or program are not used"));

  put("tune.txt", RELEASE_1_LINES);
  remember(asking("m61"), "m61:4x4:4x4", 30);
  EXPECT_FALSE(has("tune.txt"));
  EXPECT_EQ(std::ranges::count(get("plans.txt"), '\n'), 3);
}

TEST_F(Store, DoesNotSettleOnWhatAnotherLauncherTimed) {
  put("tune.txt", RELEASE_1_LINES);
  EXPECT_TRUE(recall(usual).settled);
  card.launcher = "CUDA";
  EXPECT_EQ(recalled(usual), FLOAT_PLAN);
  EXPECT_FALSE(recall(usual).settled);
  remember(usual, INTEGER_PLAN, 20, false);
  EXPECT_EQ(recalled(usual), INTEGER_PLAN);
}

TEST_F(Store, KnowsWhatItMayNotOrCannotWrite) {
  const Candidate best{parsePlan(FLOAT_PLAN), 10};
  PlanStore reading(root, false), failing(root, true);
  reading.remember(usual, PRIME_EXPONENT, best, false);
  EXPECT_TRUE(listFolder(root).empty());
  makeFolders(root / "plans.txt");
  EXPECT_THROW(failing.remember(usual, PRIME_EXPONENT, best, false), std::runtime_error);
  for (PlanStore* store : {&reading, &failing}) { EXPECT_EQ(store->recall(usual, PRIME_EXPONENT).best, best.plan); }
}

TEST_F(Store, PassesOverDamage) {
  put("plans.txt", formatTuneLine({card.name, card.driver, card.launcher, true, {}, PRIME_EXPONENT, 1, "fp64:4x4:4x"}));
  EXPECT_EQ(recalled(usual), "none");
  remember(usual, FLOAT_PLAN, 10);
  EXPECT_EQ(recalled(usual), FLOAT_PLAN);
  std::filesystem::resize_file(root / "plans.txt", MAX_TUNE_FILE_BYTES + 1);
  EXPECT_EQ(recalled(usual), "none");
}

using Range = Store;

TEST(Budget, EndsARangeInTimeAndCutsNoRoundThatFits) {
  // The seconds and the plans of four searches, each of 20 shapes, 20 options and 4 finalists.
  const auto spent = [](std::optional<double> seconds, double secondsPerPlan) {
    Budget budget(seconds, 165'000'000);
    double now = 0;
    size_t plans = 0;
    const auto time = [&](size_t count) {
      for (size_t i = 0; i < count; ++i) { budget.countPlan(); }
      now += secondsPerPlan * static_cast<double>(count);
      plans += count;
    };
    for (const u64 exponent : {136'000'000, 143'000'000, 152'000'000, 160'000'000}) {
      budget.startSearch(exponent, now);
      time(budget.affords(20, 0.5, now));
      time(budget.affords(20, 0.85, now));
      time(4);
    }
    return std::pair(now, plans);
  };
  EXPECT_EQ(spent({}, 100).second, 4 * 44);
  EXPECT_EQ(spent(400, 1).second, 4 * 44);
  for (const double secondsPerPlan : {1.7, 3.0}) { EXPECT_NEAR(spent(220, secondsPerPlan).first, 220, 25); }
  EXPECT_GE(spent(220, 100).second, 4 * (2 * Budget::FEWEST_PLANS + 4));
}

TEST_F(Range, CoversTheFirstTestsUnlessItIsBounded) {
  EXPECT_EQ(parseRange("", usual), (TuneRange{136'000'000, 165'000'000, 0, 220}));
  EXPECT_EQ(parseRange("quick=7", usual), (TuneRange{136'000'000, 136'000'000, UINT64_MAX}));
  EXPECT_EQ(parseRange("maxexp=8e7", usual), (TuneRange{80'000'000, 80'000'000}));
  EXPECT_EQ(parseRange("minexp=0", usual), (TuneRange{5000, 165'000'000, 10'000'000}));
  EXPECT_EQ(parseRange("MinExp=0,maxexp=9000", usual), (TuneRange{5000, 9000, 10'000'000}));
}

TEST_F(Range, IsOneExponentForASizeThatIsNamed) {
  for (const char* fft : {"7.5M", "4M", "fp64:8x16x16:15x16x8", "512:15:512", "+2", "-1"}) {
    for (const char* list : {"", "minexp=0", "minexp=136000000,maxexp=150000000"}) {
      const TuneRange range = parseRange(list, asking(fft));
      EXPECT_EQ(range.least, range.most) << fft << ' ' << list;
    }
  }
  EXPECT_EQ(sizeFor(*findArithmetic("fp64"), parseRange("", asking("4M")).least), 4 << 20);
}

}  // namespace

}  // namespace gpuowl::tune
