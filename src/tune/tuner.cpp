#include "tune/tuner.h"

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/stop.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "formats/text_edit.h"
#include "plan/estimate.h"
#include "tune/budget.h"
#include "tune/choose.h"
#include "tune/timing.h"

namespace gpuowl::tune {

namespace {

constexpr double NOISE = 0.007;                             // of a time: a smaller gain does not count
constexpr double SHAPES_SHARE = 0.5, OPTIONS_SHARE = 0.85;  // of a search's time, by the end of those rounds
constexpr size_t SHAPES = 20, QUICK_SHAPES = 3;

// The plans that differ from this one in one knob, the most promising first.
std::vector<Plan> neighbours(const Plan& plan, u64 exponent, const DeviceSetup& setup) {
  const Hardware& hardware = setup.gpu.hardware;
  const Fitted now = fitted(plan, hardware);
  std::vector<Plan> plans;
  for (const KnobRule& rule : knobRules()) {
    if (rule.alternatives == nullptr) { continue; }
    for (const u32 value : rule.alternatives(now)) {
      const Plan other = withKnobs(withKnobs(plan, {{rule.knob, value}}), setup.request.knobs);
      if (value >= rule.least && value <= rule.most && obstacle(other, exponent, hardware).empty() &&
          knobValues(fitted(other, hardware)) != knobValues(now) && std::ranges::count(plans, other) == 0) {
        plans.push_back(other);
      }
    }
  }
  std::ranges::stable_sort(plans, {}, [&](const Plan& other) { return estimateMicros(fitted(other, hardware)); });
  return plans;
}

class SizeSearch {
 public:
  SizeSearch(const DeviceSetup& userSetup, u64 p, bool quickly, Budget& timeLeft, const Stopwatch& sinceStart)
      : setup(userSetup), exponent(p), quick(quickly), budget(timeLeft), clock(sinceStart), timer(setup.gpu, p) {}

  // The fastest plan; nothing when none worked before a stop.
  std::optional<Timing> run() {
    budget.startSearch(exponent, clock.seconds());
    std::vector<Candidate> candidates;
    try {
      candidates = findPlans(setup.request, exponent, setup.gpu.hardware);
    } catch (const Stopped&) { return {}; }
    const size_t count = quick ? QUICK_SHAPES : budget.affords(SHAPES, SHAPES_SHARE, clock.seconds());
    std::vector<Timing> shapes = time("shapes", shortList(candidates, setup.gpu.hardware, count, quick ? 1.3 : 1.6));
    if (shapes.empty()) { return {}; }
    preferStandardSizes(shapes, exponent);
    if (quick && setup.gpu.hardware.cpu) { return shapes[0]; }

    // Knobs act on one pass or the other, so those that gain alone mostly gain together.
    std::vector<Plan> finalists{shapes[0].plan};
    Plan together = shapes[0].plan;
    std::vector<Plan> options = neighbours(shapes[0].plan, exponent, setup);
    options.resize(budget.affords(options.size(), OPTIONS_SHARE, clock.seconds()));
    const std::vector<Timing> tweaks = time("options", options);
    for (auto tweak = tweaks.rbegin(); tweak != tweaks.rend(); ++tweak) {
      const Plan both = withKnobs(together, tweak->plan.knobs);
      if (tweak->micros < shapes[0].micros * (1 - NOISE) && obstacle(both, exponent, setup.gpu.hardware).empty()) {
        together = both;
      }
    }
    for (const Plan& plan :
         {together, tweaks.empty() ? together : tweaks[0].plan, shapes[shapes.size() > 1 ? 1 : 0].plan}) {
      addNew(finalists, plan);
    }
    const std::vector<Timing> finals = time("finals", finalists, 4);
    if (!stopRequested() && !finals.empty()) { return finals[0]; }
    return !tweaks.empty() && tweaks[0].micros < shapes[0].micros * (1 - NOISE) ? tweaks[0] : shapes[0];
  }

 private:
  std::vector<Timing> time(std::string_view round, const std::vector<Plan>& plans, double care = 1) {
    size_t done = 0;
    const auto showProgress = [&] {
      showBar(static_cast<double>(done) / static_cast<double>(plans.size() + 1),
              fmt::format("{} {}: {} of {}", exponent, round, done, plans.size()));
    };
    showProgress();
    auto worked = timer.run(plans, (quick ? 0.1 : 0.25) * care, [&](const Timing& timing) {
      say("{} {} {}/{}: {} {}", exponent, round, ++done, plans.size(),
          timing.failure.empty() ? fmt::format("{:9.1f} us", timing.micros) : "failed, as " + timing.failure + ":",
          timing.plan.spec());
      budget.countPlan();
      showProgress();
    });
    showBar(0, "");
    return worked;
  }

  const DeviceSetup& setup;
  u64 exponent;
  bool quick;
  Budget& budget;
  const Stopwatch& clock;
  PlanTimer timer;
};

// A -log that suits the speed, before the user's own settings so that those win. PRPLL takes a comment only on a line
// of its own, and release 1 put the mark after the flag.
void writeConfig(const std::filesystem::path& file, const std::string& device, double micros) {
  constexpr std::string_view MARK = "# from -tune";
  const auto log = static_cast<u64>(std::pow(10, std::clamp(std::round(std::log10(30e6 / micros)), 3.0, 6.0)));
  editTextFile(file, 1 << 20, [&](TextFile& config) {
    config.eraseIf([&](size_t i) {
      const std::string_view line = config[i];
      const std::string_view flag = trimmed(line.substr(0, line.find(MARK)));
      const bool setsOnlyLog = flag.starts_with("-log ") && isDigits(flag.substr(5));
      return line.starts_with(MARK) || (setsOnlyLog && (flag != line || (i > 0 && config[i - 1].starts_with(MARK))));
    });
    config.prepend(fmt::format("-log {}", log));
    config.prepend(fmt::format("{} on {}, which rewrites the next line", MARK, device));
  });
}

// The first exponent that needs another search.
u64 exponentAfter(const Plan& best, u64 exponent) {
  const Arithmetic& arithmetic = *best.arithmetic;
  return arithmetic.maxExponent(std::min(best.words(), sizeFor(arithmetic, exponent))) + 1;
}

}  // namespace

void tune(const DeviceSetup& setup, PlanStore& store, TuneRange range, const std::filesystem::path& configFile) {
  probeFile(store.file());
  probeFile(configFile);
  if (range.least != range.most) { say("tuning for the exponents from {} to {}", range.least, range.most); }
  std::optional<double> logMicros;
  Budget budget(range.seconds, range.most);
  const Stopwatch clock;
  for (u64 exponent = range.least; exponent <= range.most && !stopRequested();) {
    const auto best = SizeSearch(setup, exponent, exponent < range.quickBelow, budget, clock).run();
    if (!best && stopRequested()) { break; }
    if (!best) {
      throw DeviceError(fmt::format("no plan for exponent {} works on {}", exponent, setup.gpu.device().name));
    }
    say("{} best: {:.1f} us with {}, up to exponent {}", exponent, best->micros, best->plan.spec(),
        best->plan.maxExponent());
    store.remember(setup, exponent, {best->plan, best->micros}, !stopRequested());  // one cut short is not thorough
    if (!logMicros || exponent <= FIRST_TESTS_FROM) { logMicros = best->micros; }
    exponent = std::max(exponent + 1, exponentAfter(best->plan, exponent));
  }
  if (!logMicros) { throw Stopped(); }
  writeConfig(configFile, setup.gpu.name(), *logMicros);
  say("wrote {} and {}", pathText(store.file()), pathText(configFile));
}

}  // namespace gpuowl::tune
