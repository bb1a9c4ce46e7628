#include "tune/choose.h"

#include <algorithm>

#include "base/errors.h"
#include "base/log.h"
#include "base/stop.h"
#include "device/compile_pool.h"
#include "engine/known_answer.h"
#include "tune/store.h"
#include "tune/timing.h"

namespace gpuowl::tune {

namespace {

constexpr double LONG_RUN_SECONDS = 600;
constexpr double FIRST_RUN_SECONDS = 0.12;  // for each
constexpr double CLOSE_ENOUGH = 1.025;

class GpuSource : public EngineSource {
 public:
  GpuSource(DeviceSetup userSetup, u64 p, Plan first)
      : setup(std::move(userSetup)), exponent(p), plan(std::move(first)) {}

  std::unique_ptr<Engine> open() override {
    for (;;) {
      std::string failure = "it failed the known-answer check";
      try {
        auto engine = gpu::makeGpuEngine(setup.gpu, plan, exponent);
        if (passesKnownAnswer(*engine)) { return engine; }
      } catch (const DeviceError& error) { failure = error.what(); }
      failure = fmt::format("plan {} does not work on {}: {}", plan.spec(), setup.gpu.device().name, failure);
      if (!retreat()) { throw DeviceError(failure); }
      say("Warning: {}; trying a safer one", failure);
    }
  }

  bool retreat() override {
    ++rung;
    if (rung == 1) { return enlarge() || retreat(); }
    if (rung > 2) { return false; }
    plan = plain(plan);
    return true;
  }

 private:
  bool enlarge() {
    PlanRequest larger{plan.arithmetic, plan.words() + plan.words() / 32, 0, {}, {}};
    for (const auto& [knob, value] : setup.request.knobs) {  // what the user turned off stays off
      if (value == 0) { larger.knobs[knob] = 0; }
    }
    for (int tries = 0; tries < 4; ++tries) {
      larger.words = sizeAbove(*plan.arithmetic, larger.words);
      try {
        plan = findPlans(larger, exponent, setup.gpu.hardware).front().plan;
        return true;
      } catch (const InputError&) {
        // Very small sizes lack some shapes, and very large ones may not fit.
      }
    }
    return false;
  }

  DeviceSetup setup;
  u64 exponent;
  Plan plan;
  int rung = 0;
};

std::optional<Plan> timeAndRemember(const DeviceSetup& setup, u64 exponent, const std::vector<Candidate>& candidates) {
  // Each takes seconds to build.
  const std::vector<Plan> plans =
      shortList(candidates, std::clamp<u64>(device::helperCount(setup.gpu.compiler) / 4, 3, 4), 1.3);
  if (plans.size() < 2) { return {}; }
  say("{} timing {} plans, once for this size; -tune tries more", exponent, plans.size());
  const std::vector<Trial> trials = Trials(setup.gpu, exponent).run(plans, FIRST_RUN_SECONDS);
  if (trials.empty() || stopRequested()) { return {}; }
  // Only the first has all its programs built, and the rest of another's take as long again.
  const auto first = std::ranges::find(trials, plans[0], &Trial::plan);
  const Trial& best = first != trials.end() && first->micros < trials[0].micros * CLOSE_ENOUGH ? *first : trials[0];
  try {
    if (!setup.tuneFile.empty() && setup.request.knobs.empty()) {
      rememberPlan(setup.tuneFile, setup.gpu.device(), exponent, {best.plan, best.micros}, false,
                   setup.request.arithmetic == nullptr);
    }
  } catch (const std::runtime_error& error) { say("Warning: {}; the choice is not remembered", error.what()); }
  return best.plan;
}

}  // namespace

std::vector<Plan> shortList(const std::vector<Candidate>& candidates, size_t count, double within) {
  // The model is worst at comparing arithmetics and columns, so a further plan of one already taken must promise more.
  // An integer arithmetic's best plans hardly differ.
  std::vector<Candidate> rest = candidates;
  std::vector<Plan> taken;
  std::erase_if(rest, [&](const Candidate& other) { return other.micros > candidates[0].micros * within; });
  while (taken.size() < count && !rest.empty()) {
    const auto best = std::ranges::min_element(rest, {}, &Candidate::micros);
    const Plan& plan = taken.emplace_back(best->plan);
    rest.erase(best);
    for (Candidate& other : rest) {
      if (other.plan.arithmetic != plan.arithmetic) { continue; }
      other.micros *= plan.arithmetic->hasFiniteRing() ? 1.12 : other.plan.column == plan.column ? 1.05 : 1.03;
    }
  }
  return taken;
}

Plan choosePlan(const DeviceSetup& setup, u64 exponent, u64 squarings) {
  const PlanRequest& request = setup.request;
  const Hardware& hardware = setup.gpu.hardware;
  if (request.leavesSizeOpen() && !setup.tuneFile.empty()) {
    if (const auto known = recallPlan(setup.tuneFile, setup.gpu.device(), request.arithmetic, exponent)) {
      Plan plan = withKnobs(*known, request.knobs);
      if (obstacle(plan, exponent, hardware).empty()) { return plan; }
    }
  }
  const std::vector<Candidate> candidates = findPlans(request, exponent, hardware);
  const bool longRun = candidates[0].micros * 1e-6 * static_cast<double>(squarings) > LONG_RUN_SECONDS;
  const auto timed = longRun && request.leavesSizeOpen() ? timeAndRemember(setup, exponent, candidates) : std::nullopt;
  return timed.value_or(candidates[0].plan);
}

std::unique_ptr<EngineSource> gpuEngines(const DeviceSetup& setup, u64 exponent, u64 squarings) {
  return std::make_unique<GpuSource>(setup, exponent, choosePlan(setup, exponent, squarings));
}

}  // namespace gpuowl::tune
