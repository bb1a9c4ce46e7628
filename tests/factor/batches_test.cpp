// Whole tasks of ECM and P+1, against the orders of their groups, and on engines that go wrong.
#include "factor/batch/exercises.h"
#include "factor/pm1/exponent.h"
#include "run/task_test.h"

namespace gpuowl::factor {

namespace {

Task ecm(u64 exponent, u64 b1, u64 b2, u64 sigma, u64 curves = 1) {
  return {.kind = TaskKind::ecm, .modulus = {exponent}, .b1 = b1, .b2 = b2, .curves = curves, .sigma = sigma};
}
Task pp1(u64 exponent, u64 b1, u64 b2, u64 nthRun) {
  return {.kind = TaskKind::pp1, .modulus = {exponent}, .b1 = b1, .b2 = b2, .nthRun = nthRun};
}

// Suyama's curves modulo a small prime, in affine coordinates, with none of the program's formulas.
class SmallCurves {
 public:
  static constexpr u64 Q = 1'121'297;  // divides 2^277 - 1

  SmallCurves() {
    for (u64 i = 1; i < Q; ++i) { symbol[i * i % Q] = 1; }
    symbol[0] = 0;
  }

  // The start is (x, 1) on B y^2 = x^3 + A x^2 + x. Its order divides the group's, which is counted.
  u64 orderOfStart(u64 sigma) {
    const u64 u = (sigma * sigma - 5) % Q, v = 4 * sigma % Q, x = over(cube(u), cube(v));
    a = (over(cube(v + Q - u) * (3 * u + v), 4 * cube(u) * v) + Q - 2) % Q;
    b = rightSide(x);
    i64 order = Q + 1;
    for (u64 i = 0; i < Q; ++i) { order += symbol[b] * symbol[rightSide(i)]; }
    EXPECT_EQ(order % 12, 0);
    for (i64 divisor = 1;; ++divisor) {
      if (order % divisor == 0 && !multiple({x, 1}, divisor)) { return divisor; }
    }
  }

 private:
  using Place = std::optional<std::pair<u64, u64>>;  // nothing is the point at infinity

  static u64 cube(u64 n) { return n * n % Q * n % Q; }
  static u64 over(u64 n, u64 d) { return low64(ratioMod(toBig(n), toBig(d), toBig(Q))); }
  [[nodiscard]] u64 rightSide(u64 x) const { return ((x + a) * x + 1) % Q * x % Q; }

  [[nodiscard]] Place sum(Place p, Place q) const {
    if (!p || !q) { return p ? p : q; }
    const auto [x1, y1] = *p;
    const auto [x2, y2] = *q;
    if (x1 == x2 && (y1 + y2) % Q == 0) { return {}; }
    const u64 slope = x1 == x2 ? over(3 * x1 * x1 + 2 * a * x1 + 1, 2 * b * y1) : over(y2 + Q - y1, x2 + Q - x1);
    const u64 x = (b * slope % Q * slope + 3 * Q - a - x1 - x2) % Q;
    return std::pair(x, (slope * (x1 + Q - x) + Q - y1) % Q);
  }
  [[nodiscard]] Place multiple(std::pair<u64, u64> start, u64 k) const {
    Place result;
    for (Place power = start; k != 0; k /= 2, power = sum(power, power)) {
      result = k % 2 != 0 ? sum(result, power) : result;
    }
    return result;
  }

  std::vector<signed char> symbol = std::vector<signed char>(Q, -1);
  u64 a = 0, b = 0;
};

using Batches = TaskTest;

// A term also serves a number beside each prime, so stage 2 may find a little more than it must.
TEST_F(Batches, EachStageFindsWhatTheOrderOfThePointPredicts) {
  constexpr u64 B1 = 50, B2 = 1500;
  SmallCurves oracle;
  std::array<int, 3> seen{};
  for (u64 sigma = 6; sigma < 66; ++sigma) {
    const u64 order = oracle.orderOfStart(sigma), left = order / low64(gcd(toBig(order), primePowers(B1)));
    const Result result = finish(ecm(277, B1, B2, sigma));
    SCOPED_TRACE(fmt::format("sigma {}, {} left", sigma, left));
    EXPECT_EQ(result.stage == 1, left == 1);
    if (left > B1 && left <= B2 && isPrime(left)) { EXPECT_EQ(result.stage, 2); }
    if (left > 2 * B2) { EXPECT_EQ(result.stage, 0); }
    EXPECT_EQ(result.factors, result.stage == 0 ? Factors() : Factors{toBig(SmallCurves::Q)});
    ++seen.at(result.stage);
  }
  EXPECT_GE(std::ranges::min(seen), 4);
}

// For the starts 2/7 and 6/5, V^2 - 4 is -3 and -1 times a square. Modulo 23671 the first is a square, and the group
// has 2 * 3^2 * 5 * 263 elements. The second is none, and its group has 2^3 * 11 * 269.
TEST_F(Batches, PPlus1FindsWhatItsGroupPredictsByEitherMethod) {
  for (const run::Stage2Method method : {run::Stage2Method::pairing, run::Stage2Method::polynomial}) {
    settings.stage2 = method;
    EXPECT_EQ(finish(pp1(263, 11, 11, 1)).stage, 1);
    EXPECT_EQ(finish(pp1(263, 269, 269, 2)).stage, 1);
    EXPECT_EQ(finish(pp1(263, 268, 268, 2)).stage, 0);
    EXPECT_EQ(finish(pp1(263, 20, 269, 2)).stage, 2);
    EXPECT_EQ(finish(pp1(263, 20, 120, 2)).stage, 0);
    EXPECT_EQ(said("a polynomial of degree"), method == run::Stage2Method::polynomial);
    removeFolders();
  }
}

// By GMP-ECM 7.0.5, SIGMA finds this factor of 2^1009 - 1 in stage 2 with these bounds.
constexpr u64 SIGMA = 114;
Task slowCurves() {
  Task task = ecm(1009, 300, 6000, SIGMA - 6, 8);
  task.knownFactors = {3454817};
  return task;
}
const Factors SLOW_FACTOR{mpz_class("198582684439")};

TEST_F(Batches, GoesOnInBatchesOfAnySizeAndWithAnyMemory) {
  settings.iterations = 700;
  for (u64 runs = 0;; ++runs) {
    ASSERT_LT(runs, 300);
    const u64 registers = std::array{2000, 64, 200, 330}[runs % 4];
    const auto result = run(slowCurves(), *gmpEngines({1009}, registers * (1009 / 4 + 1)));
    if (!result) { continue; }
    EXPECT_GT(runs, 10);
    EXPECT_EQ(result->factors, SLOW_FACTOR);
    EXPECT_EQ(result->seed.sigma, SIGMA);
    EXPECT_EQ(result->curves, 7);
    EXPECT_TRUE(said("8 at once") && said(" 1 at once"));
    return;
  }
}

TEST_F(Batches, AStopAnywhereLosesNothing) {
  Task task = slowCurves();
  task.sigma = SIGMA;
  task.curves = 1;
  std::optional<Result> result;
  int runs = 0;
  for (; !result; ++runs) {
    ASSERT_LT(runs, 100);
    result = runUntilOperation(task, 1500);
  }
  EXPECT_GT(runs, 2);
  EXPECT_EQ(result->factors, SLOW_FACTOR);
}

TEST_F(Batches, AFaultInEitherStageIsNoticedAndTheFactorStillFound) {
  for (const u64 step : {500, 5000}) {
    settings.inject = step;
    const Result result = finish(slowCurves());
    EXPECT_EQ(result.errors.total(), 1) << step;
    EXPECT_EQ(result.factors, SLOW_FACTOR);
    removeFolders();
  }
  for (const u64 step : {30, 200}) {
    settings.inject = step;
    const Result result = finish(pp1(263, 20, 3000, 2));
    EXPECT_EQ(result.errors.total(), 1) << step;
    EXPECT_EQ(result.stage, 2);
    removeFolders();
  }
}

// Whatever is lost of a step leaves stale values, which must not pass for a ladder that has come less far.
TEST_F(Batches, Stage1NoticesAnyLostRunOfProducts) {
  settings.dir.clear();
  const u64 start = openingOperations() + 100;
  for (const auto& [task, productsOfStep] :
       {std::pair(ecm(1009, 100, 100, 7), 10), std::pair(pp1(1009, 100, 100, 1), 2)}) {
    for (int first = 0; first < 20; ++first) {
      for (int count = 1; count <= productsOfStep; ++count) {
        FaultyEngines engines(task.modulus);
        engines.losesOp = [&, op = -1]() mutable {
          return engines.operations >= start && ++op >= first && op < first + count;
        };
        EXPECT_EQ(finish(task, engines).errors.total(), 1) << kindName(task.kind) << ' ' << first << ' ' << count;
      }
    }
  }
}

// What remains is a fault in the one term that has the factor, or in its partial product.
TEST_F(Batches, AFaultInAnyOperationSeldomHidesAFactor) {
  settings.dir.clear();
  for (const Task& task : {ecm(277, 30, 1500, 6), pp1(263, 20, 1500, 2)}) {
    int trials = 0, hidden = 0;
    for (u64 operation = openingOperations() + 1;; operation += 11, ++trials) {
      FaultyEngines engines(task.modulus);
      engines.faultsAt = {operation};
      const Result result = finish(task, engines);
      if (engines.faults == 0) { break; }
      hidden += result.factors.empty() ? 1 : 0;
    }
    EXPECT_GT(trials, 50);
    EXPECT_LT(hidden, trials / 25);
  }
}

TEST_F(Batches, ACardThatComputesGarbageGoesDownTheLadder) {
  for (const Damage damage : {Damage::zeros, Damage::noise, Damage::flipBit}) {
    for (const Task& task : {ecm(277, 30, 1500, 6), pp1(263, 20, 1500, 2)}) {
      FaultyEngines engines(task.modulus);
      engines.damage = damage;
      engines.brokenFrom = 3 * openingOperations();
      engines.firstSoundRung = 2;
      EXPECT_EQ(finish(task, engines).stage, 2);
      EXPECT_EQ(engines.rung, 2);
      removeFolders();
    }
  }
}

// On a device, batches and single residues have plans of their own.
TEST_F(Batches, ARestartKeepsToTheSaferPlanOfTheBatch) {
  struct BatchesApart : FaultyEngines {
    using FaultyEngines::FaultyEngines;
    void require(Needs needs) override { isBatch = needs.lanes > 0; }
    bool retreat() override { return !isBatch || FaultyEngines::retreat(); }
    bool isBatch = false;
  };
  const Task task = ecm(277, 30, 1500, 6);
  BatchesApart first(task.modulus), second(task.modulus);
  first.brokenFrom = 3 * openingOperations();
  first.firstSoundRung = 1;
  finish(task, first);
  finish(task, second);
  EXPECT_EQ(second.rung, 1);
}

TEST_F(Batches, Stage2KeepsWithinItsRegisters) {
  for (const Task& task : {ecm(277, 30, 30'000, 7), pp1(277, 20, 30'000, 1)}) {
    for (const int registers : {40, 64, 300}) {
      FaultyEngines engines(task.modulus);
      engines.registersThatFit = registers;
      engines.longestConvolution = 256;
      finish(task, engines);
      EXPECT_LE(engines.peakRegisters, registers);
      removeFolders();
    }
  }
}

TEST_F(Batches, AnOpenB2GrowsWithTheMemory) {
  settings.iterations = 1;
  for (const Task& task : {ecm(277, 50'000, 0, 7), pp1(277, 50'000, 0, 1)}) {
    std::vector<u64> bounds;
    for (const u64 registers : {40, 3000}) {
      FaultyEngines engines(task.modulus);
      engines.registersThatFit = registers;
      engines.longestConvolution = 1024;
      run(task, engines);
      bounds.push_back(std::stoull(log().substr(log().rfind(", B2=") + 5)));
      removeFolders();
    }
    EXPECT_GE(bounds[0], 1'000'000);
    EXPECT_GT(bounds[1], bounds[0]);
  }
}

TEST_F(Batches, TheSelfTestFailsOnAWrongEngine) {
  FaultyEngines engines({127});
  EXPECT_TRUE(selftestBatches(engines, ""));
  engines.brokenFrom = engines.operations * 3 / 2;
  EXPECT_FALSE(selftestBatches(engines, ""));
}

}  // namespace

}  // namespace gpuowl::factor
