#include "factor/pm1/costs.h"

#include "base/stop.h"
#include "engine/powers.h"
#include "factor/pm1/buckets.h"
#include "factor/pm1/terms.h"
#include "run/progress.h"

namespace gpuowl::factor {

namespace {

constexpr int TIMED_CALLS = 64;

double secondsFor(Engine& engine, const Reg& x, const std::function<void()>& call) {
  engine.res64(x);
  const Stopwatch watch;
  for (int i = 0; i < TIMED_CALLS; ++i) {
    throwIfStopped();
    call();
  }
  engine.res64(x);
  return watch.seconds();
}

}  // namespace

Pm1Costs measureCosts(run::Recovery& recovery) {
  Pm1Costs costs;
  recovery.persist([&](Engine& engine) {
    Reg x = constant(engine, 3);
    const Prepared small = engine.prepare(x);
    squareRepeatedly(engine, x, 40);  // fills every word
    const Prepared large = engine.prepare(x);
    const double squaring = secondsFor(engine, x, [&] { engine.square(x, 1); });
    // The limits keep a moment's disturbance from spoiling the bounds.
    const auto relative = [&](const std::function<void()>& call) {
      return std::clamp(secondsFor(engine, x, call) / squaring, 0.8, 3.0);
    };
    costs = {relative([&] { engine.mulDifference(x, large, small); }), relative([&] { multiply(engine, x, x); })};
    return recovery.inspect();
  });
  return costs;
}

Bounds boundsFor(const Task& task, double testsSaved, bool shared, run::Recovery& recovery) {
  Prospect prospect{task.exponent, trialDepth(task.exponent, task.factoredBits), testsSaved};
  if (task.b1 == 0 || task.b2 == 0) {
    const Pm1Costs costs = measureCosts(recovery);
    const EngineInfo info = recovery.engine().info();
    const u64 usualBits = task.exponent / 100;
    if (shared) { prospect.costPerBit = multiplicationsPerBit(windowBits(usualBits, info)) * costs.product; }
    prospect.costPerMultiplication = costs.term;
    prospect.maxOffsets = offsetsThatFit(info);
  }
  return chooseBounds(prospect, {task.b1, task.b2});
}

}  // namespace gpuowl::factor
