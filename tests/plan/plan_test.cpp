#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "base/errors.h"
#include "base/stop.h"
#include "plan/estimate.h"
#include "plan/like.h"
#include "plan/padding.h"
#include "plan/search.h"
#include "tools/lab/recorded.h"

namespace gpuowl::plan {

namespace {

constexpr u64 GB = u64{1} << 30;
const Hardware HOPPER = nearestFamily("sm_90")->hardware;
const Hardware GAMING_CARD = nearestFamily("gfx1100")->hardware;
constexpr Hardware LEAST_CARD{.units = 24, .memoryBytes = 14 * GB, .maxBufferBytes = 4 * GB};
constexpr Hardware CPU{.units = 2,
                       .maxThreads = 4096,
                       .localBytes = 256 << 10,
                       .localBytesPerUnit = 256 << 10,
                       .memoryBytes = 16 * GB,
                       .maxBufferBytes = 4 * GB,
                       .fp64 = true,
                       .cpu = true};

const Arithmetic& type(std::string_view name) { return *findArithmetic(name); }

Plan bestPlan(std::string_view fft, u64 exponent, const Hardware& hardware = HOPPER) {
  return findPlans(parseRequest(fft), exponent, hardware).at(0).plan;
}

testing::AssertionResult refused(std::string_view fft, u64 exponent, const Hardware& hardware, std::string_view why) {
  try {
    return testing::AssertionFailure() << "it gave " << bestPlan(fft, exponent, hardware).spec();
  } catch (const InputError& error) {
    return testing::AssertionResult(std::string_view(error.what()).find(why) != std::string_view::npos) << error.what();
  }
}

// Exponents from 5000 to 5 billion, each about `ratio` times the one before.
void expectPlansThroughout(const Hardware& hardware, u64 ratio) {
  std::mt19937_64 random(hardware.units);
  std::vector<u64> exponents{5003, 4'999'999'937};
  for (u64 least = 5000 * ratio; least < 2'500'000'000; least *= ratio) {
    exponents.push_back(least + random() % least);
  }
  for (const u64 exponent : exponents) {
    const auto candidates = findPlans({}, exponent, hardware);
    EXPECT_TRUE(std::ranges::is_sorted(candidates, {}, &Candidate::micros));
    for (const auto& [plan, micros] : candidates) {
      ASSERT_TRUE(plan.holds(exponent) && plan.flaw().empty() && micros > 0) << exponent << ' ' << plan.spec();
      ASSERT_TRUE(hardware.fp64 || !plan.arithmetic->has(Ring::f64)) << plan.spec();
    }
    const Fitted best = fitted(candidates[0].plan, hardware);
    const Plan spelledOut = withKnobs(best.shape, knobValues(best));
    EXPECT_EQ(parsePlan(spelledOut.spec()), spelledOut);
    EXPECT_EQ(knobValues(fitted(spelledOut, hardware)), knobValues(best)) << spelledOut.spec();
    for (const Pass pass : {Pass::columns, Pass::rows}) {
      EXPECT_LE(exactLocalBytes(best.shape, pass), hardware.localBytes) << best.shape.spec();
      EXPECT_LE(best.pass(pass).threads, hardware.maxThreads) << best.shape.spec();
    }
  }
}

TEST(Search, EndsAtAStop) {
  requestStop();
  EXPECT_THROW(bestPlan("", 10'000'169), Stopped);
  resetStop();
}

TEST(Search, ServesTheWholeRangeOnALargeCard) { expectPlansThroughout(HOPPER, 8); }
TEST(Search, ServesTheWholeRangeOnAGamingCard) { expectPlansThroughout(GAMING_CARD, 8); }
TEST(Search, ServesTheWholeRangeWithSmallGroupsAndNoFp64) { expectPlansThroughout(LEAST_CARD, 2); }
TEST(Search, ServesTheWholeRangeOnACpu) { expectPlansThroughout(CPU, 30); }

TEST(Search, ServesEveryTypeOnRequest) {
  for (const Arithmetic& arithmetic : arithmetics()) {
    const Plan plan = bestPlan(arithmetic.name, 1'000'003, arithmetic.has(Ring::f64) ? GAMING_CARD : LEAST_CARD);
    EXPECT_EQ(plan.arithmetic, &arithmetic);
    EXPECT_TRUE(plan.holds(1'000'003)) << plan.spec();
  }
}

TEST(Search, HasAPlanForEachFp64SizeAndTheyAreAnEighthApartAtMost) {
  for (u64 size = 512; size < GB; size = sizeAbove(type("fp64"), size)) {
    const u64 next = sizeAbove(type("fp64"), size);
    ASSERT_TRUE(size < next && next <= size + size / 8) << size;
    EXPECT_EQ(sizeBelow(type("fp64"), next), size);
    if (size >= 4 << 20 && size < 8 << 20) {
      EXPECT_EQ(bestPlan(std::to_string(size), type("fp64").maxExponent(size)).words(), size);
    }
  }
}

TEST(Search, GivesIntegerTransformsOddFactors) {
  const Arithmetic& arithmetic = type("m31+m61");
  for (const u64 size : {9 << 18, 3 << 20, 7 << 19}) {
    const u64 exponent = arithmetic.maxExponent(size);
    EXPECT_EQ(sizeFor(arithmetic, exponent), size);
    EXPECT_GT(sizeFor(arithmetic, exponent + 1), size);
    EXPECT_EQ(bestPlan("m31+m61:" + std::to_string(size), exponent).words(), size);
  }
}

TEST(Search, GivesEachTypeABatchWithRoomForSumsFromExponent1000) {
  for (const Arithmetic& arithmetic : arithmetics()) {
    for (const u64 exponent : {1000, 1277, 4999, 20'011}) {
      const Plan plan = findPlans({&arithmetic, 0, 0, {}, {}, 100}, exponent, HOPPER).at(0).plan;
      EXPECT_EQ(plan.batch, 100) << plan.spec();
      EXPECT_GE(arithmetic.spareBits(plan.words(), exponent), SUM_BITS) << plan.spec();
    }
  }
}

TEST(Batches, AreEqualAndLeaveMemoryForStage2) {
  const Plan plan = parsePlan("fp64:4x16x5:14x8:COLUMNS=4");
  EXPECT_EQ(withBatch(plan, 100, HOPPER).batch, 50);
  Hardware cramped = HOPPER;
  cramped.memoryBytes = GB / 2;
  EXPECT_LE(64 * withBatch(plan, 100, cramped).batch * plan.registerBytes(), cramped.memoryBytes);
}

// On an H100 a squaring takes each of 8 workers 8.1 us with the first plan, and 9.2 with the second.
TEST(Search, KnowsThatWorkersWaitForEachOthersGroups) {
  Hardware shared = HOPPER;
  shared.workers = 8;
  const auto micros = [&](const char* spec) { return estimateMicros(fitted(parsePlan(spec), shared)); };
  EXPECT_LT(1.05 * micros("fp64:4x8x5:6x8x4"), micros("fp64:4x12x5:4x8x4"));
}

TEST(Search, KeepsTheWavefrontToTwoPassesInEveryFamily) {
  for (const Family& family : families()) {
    EXPECT_EQ(bestPlan("", 140'100'013, family.hardware).middle.stages(), 0) << family.architecture;
  }
}

TEST(Search, SavesLocalMemoryBothWaysWhereNeitherAloneAddsAGroup) {
  const auto hasTwoOfEach = [](const Candidate& candidate) {
    const Fitted fit = fitted(candidate.plan, familyLike("turing").hardware);
    return fit.columns.groupsPerUnit == 2 && fit.rows.groupsPerUnit == 2;
  };
  EXPECT_TRUE(std::ranges::any_of(findPlans(parseRequest("fp32+m61:4M"), 140'100'013, familyLike("turing").hardware),
                                  hasTwoOfEach));
}

TEST(Search, GivesM61AFactorOf5UnlessM31IsBesideIt) {
  EXPECT_EQ(sizeFor(type("fp32+m61"), 86'000'009), 5 << 19);
  EXPECT_EQ(sizeAbove(type("m31+m61"), 9 << 18), 3 << 20);
}

TEST(Search, AvoidsM61WithoutWideProducts) {
  EXPECT_TRUE(bestPlan("", 140'100'013, familyLike("ada").hardware).arithmetic->has(Ring::m61));
  EXPECT_FALSE(bestPlan("", 140'100'013, familyLike("pascal").hardware).arithmetic->has(Ring::m61));
}

TEST(Family, HasTheRegistersOfEachRadeon) {
  for (const auto& [registers, names] : std::map<u32, std::vector<const char*>>{
           {65536, {"gfx803", "gfx900", "gfx906", "gfx908", "gfx90c"}},
           {131072, {"gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1036", "gfx1102", "gfx1103", "gfx1150", "gfx1153"}},
           {196608, {"gfx1100", "gfx1101", "gfx1151", "gfx1200", "gfx1201"}}}) {
    for (const char* name : names) {
      EXPECT_EQ(nearestFamily(name)->hardware.registersPerUnit, registers) << name;
      EXPECT_EQ(nearestFamily(name)->hardware.waveWidth, tierOf(name) < 10 ? 64 : 32) << name;
    }
  }
  EXPECT_EQ(nearestFamily("gfx950")->hardware.localBytesPerUnit, 160 << 10);
}

TEST(Search, GivesAnImitatedHomeCardNoFp64UnlessAskedTo) {
  const Hardware turing = imitating(nearestFamily("sm_90")->hardware, familyLike("turing"));
  const auto hasFp64 = [](const Candidate& candidate) { return candidate.plan.arithmetic->has(Ring::f64); };
  EXPECT_TRUE(std::ranges::none_of(findPlans({}, 140100013, turing), hasFp64));
  EXPECT_TRUE(std::ranges::any_of(findPlans({}, 140100013, familyLike("turing").hardware), hasFp64));
  EXPECT_TRUE(hasFp64(findPlans(parseRequest("fp64+m31"), 140100013, turing).front()));
}

TEST(Search, StepsToTheNextSize) {
  const u64 justTooLarge = type("fp64").maxExponent(64 << 10) + 1;
  EXPECT_EQ(bestPlan("fp64:+1", justTooLarge).words(), 80 << 10);
  EXPECT_EQ(bestPlan("fp64:+2", justTooLarge).words(), 88 << 10);
  EXPECT_EQ(bestPlan("fp64:-1", justTooLarge).words(), 64 << 10);
  EXPECT_TRUE(refused("fp64:-1", type("fp64").maxExponent(72 << 10), HOPPER, "the smallest that fits is 72K"));
}

TEST(Search, SaysWhatStandsInTheWay) {
  Hardware small = LEAST_CARD;
  small.memoryBytes = 1 << 20;
  EXPECT_TRUE(refused("m31", 1'000'003, small, "MB of device memory"));
  EXPECT_TRUE(refused("fp64", 1'000'003, LEAST_CARD, "no FP64"));
  EXPECT_TRUE(refused("fp32", 4'515'590'323, HOPPER, "no size of FP32"));
  EXPECT_TRUE(refused("fp64:16x16x16:16x16x8", 136'279'841, GAMING_CARD, "KB of local memory"));
  EXPECT_TRUE(refused("fp64:16x16x16:16x16x8", 9689, HOPPER, "too large for exponent 9689"));
  EXPECT_TRUE(refused("m61:4x4:4x4:ROW_THREADS=512", 9689, LEAST_CARD, "work-groups are too large"));
  EXPECT_TRUE(refused("fp64:4x4:4x4:PTX=1", 9689, CPU, "no PTX"));
  EXPECT_TRUE(refused("fp64:4x4:4x4:RESIDENT=1", 9689, CPU, "need PTX, two passes"));
}

TEST(Fit, KeepsTheUsersKnobs) {
  const Fitted fit = fitted(parsePlan("fp64:8x15x16:16x16x8:ROW_THREADS=96:FUSED=0"), HOPPER);
  EXPECT_EQ(fit.rows.threads, 96);
  EXPECT_EQ(fit.launch, Launch::separate);
}

TEST(Fit, LeavesPlainKernelsNoAssemblyAndNoWaiting) {
  const Fitted fit = fitted(plain(parsePlan("fp64:8x8:8x8:COLUMNS=4:RESIDENT=1:FUSED=1:PTX=1")), HOPPER);
  EXPECT_EQ(fit.shape.columns(), 4);
  EXPECT_FALSE(fit.assembly);
  EXPECT_EQ(fit.launch, Launch::separate);
}

TEST(Fit, LeavesRoomForEveryWorkersResidentLaunch) {
  Hardware shared = HOPPER;
  for (const u32 workers : {1, 4, 32}) {
    shared.workers = workers;
    const Fitted fit = fitted(parsePlan("fp64:8x16:8x8"), shared);
    ASSERT_EQ(fit.launch, Launch::resident);
    EXPECT_GT(fit.residentGroups(), 0);
    EXPECT_LE(workers * fit.residentGroups(), fit.columns.groupsPerUnit * shared.units);
  }
  EXPECT_EQ(fitted(parsePlan("fp64:8x8x8:8x8x8"), HOPPER).launch, Launch::resident);
  EXPECT_EQ(fitted(parsePlan("fp64:8x8x8:8x8x8"), shared).launch, Launch::fused);
}

// One group's limit is not the unit's total: an A100 holds two groups of 66 KB, and an RTX 40 one, or two halves.
TEST(Fit, CountsTheGroupsThatAUnitHolds) {
  const auto rowGroups = [](const char* spec, const char* like) {
    return fitted(parsePlan(spec), familyLike(like).hardware).rows.groupsPerUnit;
  };
  EXPECT_EQ(rowGroups("fp64:8x15x16:16x16x8", "a100"), 2);
  EXPECT_EQ(rowGroups("fp64:8x15x16:16x16x8", "ada"), 1);
  EXPECT_EQ(rowGroups("fp64:8x15x16:16x16x8:ROW_SPLIT=1", "ada"), 2);
  EXPECT_EQ(rowGroups("fp64:8x15x16:16x16x8", "turing"), 0);
}

TEST(Fit, PutsBareColumnsInExactlyTheirValuesBytes) {
  const auto columns = [](const std::string& spec) {
    return fitted(parsePlan("fp32+m61:" + spec + ":COLUMN_SPLIT=1"), familyLike("turing").hardware).columns;
  };
  EXPECT_EQ(columns("4x8x8x4:8x8x8x4").groupsPerUnit, 1);
  EXPECT_EQ(columns("4x8x8x4:8x8x8x4:COLUMN_BARE=1").groupsPerUnit, 2);
  EXPECT_EQ(columns("4x8x8x8:4x8x8x4:COLUMN_BARE=1").localBytes, 64 << 10);
  EXPECT_EQ(columns("4x8x8x3:8x8x8x4:COLUMN_BARE=1").localBytes, 24 << 10);
  EXPECT_EQ(columns("8x3:8x4:COLUMN_BARE=1").localBytes, columns("8x3:8x4").localBytes);
}

TEST(Fit, GivesRingsTheirOwnGroupsBesideM61UnlessOneKernelRunsBothPasses) {
  const auto groupsPerRow = [](const char* spec) { return fitted(parsePlan(spec), HOPPER).groupsPerRow(); };
  EXPECT_EQ(groupsPerRow("fp32+m31+m61:4x8x8:8x8x4"), 3);
  EXPECT_EQ(groupsPerRow("m31+m61:4x8x8:8x8x4:RINGS_APART=0"), 1);
  EXPECT_EQ(groupsPerRow("fp32+m31:4x8x8:8x8x4:RESIDENT=0"), 1);
  EXPECT_EQ(groupsPerRow("fp32+m31:4x8x8:8x8x4:RESIDENT=0:RINGS_APART=1"), 2);
  EXPECT_EQ(groupsPerRow("fp32+m31:4x8x8:8x8x4:RESIDENT=1:RINGS_APART=1"), 1);
}

TEST(Fit, MakesLaunchesDependentOnlyWhereTheCardHasThem) {
  const Plan wavefront = parsePlan("fp64:8x16x16:15x16x8");
  const Hardware& hopper = nearestFamily("sm_90")->hardware;
  EXPECT_TRUE(fitted(wavefront, hopper).dependent);
  EXPECT_FALSE(fitted(plain(wavefront), hopper).dependent);
  EXPECT_EQ(fitted(withKnobs(wavefront, {{Knob::dependent, 0}}), hopper).launch, Launch::chained);
  const Fitted imitation = fitted(withKnobs(wavefront, {{Knob::dependent, 1}}), imitating(hopper, familyLike("a100")));
  EXPECT_EQ(std::pair(imitation.dependent, imitation.launch), std::pair(false, Launch::chained));
}

TEST(Fit, PrefetchesForAllGroupsAtOnceOnlyWhereTheCacheHoldsThem) {
  const auto aheads = [](const char* architecture, const char* spec) {
    const Fitted fit = fitted(parsePlan(spec), nearestFamily(architecture)->hardware);
    return std::tuple(fit.columns.ahead, fit.rows.ahead, fit.prefetchesRowsLate());
  };
  EXPECT_EQ(aheads("sm_90", "fp64:8x16x15:16x16x8"), std::tuple(264, 264, true));
  EXPECT_EQ(aheads("sm_90", "fp64:12x16x12:8x16x8"), std::tuple(264, 396, false));  // four rows on a unit
  EXPECT_EQ(aheads("sm_90", "fp64:12x24x16:28x28x8"), std::tuple(33, 33, false));   // one
  EXPECT_EQ(aheads("sm_90", "m31+m61:4x8x8x7:4x8x8x4"), std::tuple(151, 396, true));
  EXPECT_EQ(aheads("sm_89", "fp32+m61:4x8x8x4:8x8x8x4:ROW_SPLIT=1:COLUMN_BARE=1"), std::tuple(90, 120, true));
  EXPECT_EQ(aheads("sm_70", "fp64:8x16x8:8x16x8"), std::tuple(47, 48, false));  // a small cache
}

// On the rows that the model was fitted to, and then on those held out, whose exponents it has never seen.
class Estimate : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(HeldOut, Estimate, testing::Bool());

TEST_P(Estimate, IsNearEachRecordedTimeAndPutsAFastPlanFirst) {
  std::map<std::pair<std::string, u64>, std::vector<lab::Recorded>> cases;
  std::set<u64> otherExponents;
  std::vector<double> errors;
  for (const lab::Recorded& timing : lab::readTimings(GPUOWL_SOURCE "/tools/lab/timings.csv")) {
    if (timing.heldOut != GetParam()) {
      otherExponents.insert(timing.exponent);
      continue;
    }
    errors.push_back(std::abs(estimateMicros(timing.fit, lab::asRecorded(FITTED_COSTS)) / timing.micros - 1));
    EXPECT_LT(errors.back(), 0.25) << timing.fit.shape.spec();
    cases[{timing.like, timing.exponent}].push_back(timing);
  }
  ASSERT_GE(cases.size(), 5);
  EXPECT_LT(std::reduce(errors.begin(), errors.end()) / static_cast<double>(errors.size()), 0.05);
  for (const auto& [name, timings] : cases) {
    EXPECT_FALSE(otherExponents.contains(name.second)) << name.second;
    const auto first =
        std::ranges::min(timings, {}, [](const lab::Recorded& timing) { return estimateMicros(timing.fit); });
    EXPECT_LT(first.micros, std::ranges::min(timings, {}, &lab::Recorded::micros).micros * 1.1)
        << first.fit.shape.spec();
  }
}

TEST(Spec, IsReadAsItIsWritten) {
  for (const char* spec : {"fp64:8x15x16:16x16x8", "m31+m61:8x14:4x2:8x8:COLUMNS=4:RUN=2:FUSED=0"}) {
    EXPECT_EQ(parsePlan(spec).spec(), spec);
  }
  EXPECT_EQ(parsePlan("fp64:8x15x16:2:16x16x8").words(), 15 << 20);
  EXPECT_EQ(parsePlan("52:4x7:4x4:fused=1:Columns=1").spec(), "m31:4x7:4x4:COLUMNS=1:FUSED=1");
}

TEST(Spec, IsRefusedWhenTheKernelsCannotRunIt) {
  for (const char* spec : {"",
                           "fp16:4x4:4x4",
                           "fp64:4x4",
                           "fp64:4:4x4",
                           "fp64:2x2x2x2x2:4x4",
                           "fp64:4x4:2x2x2:4x4",
                           "fp64:4x17:4x4",
                           "fp64:4x0:4x4",
                           "fp64:4x:4x4",
                           "fp64:4x4:4x16",
                           "fp64:3x4:4x4",
                           "m31:4x5:4x4",
                           "m61:7x4:4x4",
                           "m61:4x4:3x4",
                           "fp64:16x16x16x16:4x4",
                           "fp64:4x4:4x4:COLUMNS=3",
                           "fp64:4x4:4x2:COLUMNS=4",
                           "fp64:4x4:4x4:RUN=3",
                           "fp64:4x4:4x4:FUSED=2",
                           "fp64:4x4:4x4:SPEED=9"}) {
    EXPECT_THROW(parsePlan(spec), InputError) << spec;
  }
}

TEST(Request, TakesEveryForm) {
  struct Row {
    const char* fft;
    const char* type;
    u64 words = 0;
    int step = 0;
  };
  for (const Row& row : std::vector<Row>{{"", "any"},
                                         {"auto", "any"},
                                         {"+1", "any", 0, 1},
                                         {"M61:-1", "M61", 0, -1},
                                         {"1", "M31+M61"},
                                         {"fp32+m61:auto", "FP32+M61"},
                                         {"7.5M", "FP64", 15 << 19},
                                         {"4096", "FP64", 4096},
                                         {"52:384k", "M31", 384 << 10},
                                         {"1K:9:1K:202", "FP64", 18 << 20},
                                         {"1:512:8:512:101:0", "M31+M61", 4 << 20}}) {
    const PlanRequest request = parseRequest(row.fft);
    EXPECT_EQ(request.arithmetic == nullptr ? "any" : request.arithmetic->name, row.type) << row.fft;
    EXPECT_TRUE(request.words == row.words && request.sizeStep == row.step && !request.plan) << row.fft;
  }
  EXPECT_EQ(parseRequest("M31:4X7:4X4:FUSED=1").plan, parsePlan("m31:4x7:4x4:FUSED=1"));
}

TEST(Request, IsRefusedWhenMalformed) {
  for (const char* fft : {"big", "7", "7:4M", "fp64:", "fp64:0", "512:8", "-4M", "9999999M", "nan", "1:1:1:1:1:1:1"}) {
    EXPECT_THROW(parseRequest(fft), InputError) << fft;
  }
}

}  // namespace

}  // namespace gpuowl::plan
