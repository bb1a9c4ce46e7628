#include "tune/choose.h"

#include <algorithm>

#include "base/errors.h"
#include "base/log.h"
#include "base/stop.h"
#include "device/compile_pool.h"
#include "engine/known_answer.h"
#include "tune/store.h"
#include "tune/timing.h"

namespace {

constexpr double LONG_RUN_SECONDS = 600;
constexpr double FIRST_RUN_SECONDS = 0.12;  // for each
constexpr double CLOSE_ENOUGH = 1.025;

class GpuSource : public EngineSource {
 public:
  GpuSource(Rig userRig, u64 p, Plan first) : rig(std::move(userRig)), exponent(p), plan(std::move(first)) {}

  std::unique_ptr<Engine> open() override {
    for (;;) {
      std::string failure = "it failed the known-answer check";
      try {
        auto engine = makeGpuEngine(rig.gpu, plan, exponent);
        if (passesKnownAnswer(*engine)) { return engine; }
      } catch (const DeviceError& error) { failure = error.what(); }
      failure = fmt::format("plan {} does not work on {}: {}", plan.spec(), rig.gpu.device().name, failure);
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
    for (const auto& [knob, value] : rig.request.knobs) {  // what the user turned off stays off
      if (value == 0) { larger.knobs[knob] = 0; }
    }
    for (int tries = 0; tries < 4; ++tries) {
      larger.words = sizeAbove(*plan.arithmetic, larger.words);
      try {
        plan = findPlans(larger, exponent, rig.gpu.hardware).front().plan;
        return true;
      } catch (const InputError&) {
        // Very small sizes lack some shapes, and very large ones may not fit.
      }
    }
    return false;
  }

  Rig rig;
  u64 exponent;
  Plan plan;
  int rung = 0;
};

std::optional<Plan> timeAndRemember(const Rig& rig, u64 exponent, const std::vector<Candidate>& candidates) {
  // Each takes seconds to build.
  const std::vector<Plan> plans = shortList(candidates, std::clamp<u64>(helperCount(rig.gpu.compiler) / 4, 3, 4), 1.3);
  if (plans.size() < 2) { return {}; }
  say("{} timing {} plans, once for this size; -tune tries more", exponent, plans.size());
  const std::vector<Trial> trials = Trials(rig.gpu, exponent).run(plans, FIRST_RUN_SECONDS);
  if (trials.empty() || stopRequested()) { return {}; }
  // Only the first has all its programs built, and the rest of another's take as long again.
  const auto first = std::ranges::find(trials, plans[0], &Trial::plan);
  const Trial& best = first != trials.end() && first->micros < trials[0].micros * CLOSE_ENOUGH ? *first : trials[0];
  try {
    if (!rig.tuneFile.empty() && rig.request.knobs.empty()) {
      rememberPlan(rig.tuneFile, rig.gpu.device(), exponent, {best.plan, best.micros}, false,
                   rig.request.arithmetic == nullptr);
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

Plan choosePlan(const Rig& rig, u64 exponent, u64 squarings) {
  const PlanRequest& request = rig.request;
  const Hardware& hardware = rig.gpu.hardware;
  if (request.leavesSizeOpen() && !rig.tuneFile.empty()) {
    if (const auto known = recallPlan(rig.tuneFile, rig.gpu.device(), request.arithmetic, exponent)) {
      Plan plan = withKnobs(*known, request.knobs);
      if (obstacle(plan, exponent, hardware).empty()) { return plan; }
    }
  }
  const std::vector<Candidate> candidates = findPlans(request, exponent, hardware);
  const bool longRun = candidates[0].micros * 1e-6 * static_cast<double>(squarings) > LONG_RUN_SECONDS;
  const auto timed = longRun && request.leavesSizeOpen() ? timeAndRemember(rig, exponent, candidates) : std::nullopt;
  return timed.value_or(candidates[0].plan);
}

std::unique_ptr<EngineSource> gpuEngines(const Rig& rig, u64 exponent, u64 squarings) {
  return std::make_unique<GpuSource>(rig, exponent, choosePlan(rig, exponent, squarings));
}
