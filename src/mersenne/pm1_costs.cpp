#include "mersenne/pm1_costs.h"

#include "mersenne/arithmetic.h"
#include "mersenne/background.h"
#include "mersenne/pm1_buckets.h"
#include "mersenne/pm1_terms.h"
#include "mersenne/progress.h"

namespace {

constexpr double TIMING_SECONDS = 0.02;
constexpr u64 MAX_TIMED_CALLS = 256;

double secondsPerCall(Engine& engine, const Reg& x, const std::function<void()>& call) {
  for (u64 calls = 1;; calls *= 2) {
    throwIfStopped();
    engine.res64(x);
    const Stopwatch watch;
    for (u64 i = 0; i < calls; ++i) { call(); }
    engine.res64(x);
    if (calls == MAX_TIMED_CALLS || (calls >= 8 && watch.seconds() >= TIMING_SECONDS)) {
      return watch.seconds() / static_cast<double>(calls);
    }
  }
}

}  // namespace

Pm1Costs measureCosts(Ladder& ladder) {
  Pm1Costs costs;
  ladder.persist([&](Engine& engine) {
    Reg x = constant(engine, 3);
    const Prepared small = engine.prepare(x);
    squareRepeatedly(engine, x, 40);  // fills every word
    const Prepared large = engine.prepare(x);
    const double squaring = secondsPerCall(engine, x, [&] { engine.square(x, 1); });
    // The limits keep a moment's disturbance from spoiling the bounds.
    const auto relative = [&](const std::function<void()>& call) {
      return std::clamp(secondsPerCall(engine, x, call) / squaring, 0.8, 3.0);
    };
    costs = {relative([&] { engine.mulDifference(x, large, small); }), relative([&] { multiply(engine, x, x); })};
    return ladder.inspect();
  });
  return costs;
}

Bounds boundsFor(const Task& task, double testsSaved, bool shared, Ladder& ladder) {
  Prospect prospect{task.exponent, trialDepth(task.exponent, task.factoredBits), testsSaved};
  if (task.b1 == 0 || task.b2 == 0) {
    const Pm1Costs costs = measureCosts(ladder);
    const EngineInfo info = ladder.engine().info();
    const u64 usualBits = task.exponent / 100;
    if (shared) { prospect.costPerBit = multiplicationsPerBit(windowBits(usualBits, info)) * costs.product; }
    prospect.costPerMultiplication = costs.term;
    prospect.maxOffsets = offsetsThatFit(info);
  }
  return chooseBounds(prospect, {task.b1, task.b2});
}
