#include "tune/tuner.h"

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/stop.h"
#include "base/text.h"
#include "formats/text_file.h"
#include "tune/store.h"
#include "tune/timing.h"

namespace gpuowl::tune {

namespace {

constexpr double WORTHWHILE_GAIN = 0.993;  // less is noise

struct TuneRange {
  bool quick = false;
  u64 least = 0;
  u64 most = 0;
};

TuneRange parseRange(std::string_view list, bool cpu) {
  TuneRange range;
  for (const std::string_view item : split(list, ',')) {
    const std::string name = lowerCase(item.substr(0, item.find('=')));
    if (name == "quick") {
      range.quick = true;
    } else if (name == "minexp" || name == "maxexp") {
      const auto value = toWhole(item.substr(item.find('=') + 1));
      if (!value || *value < 5000) {
        throw InputError(fmt::format("-tune: {} needs an exponent of at least 5000", excerpt(item)));
      }
      (name == "minexp" ? range.least : range.most) = *value;
    } else if (name == "noconfig" || name == "inplace" || name == "fp64" || name == "ntt" || name == "nofp32" ||
               name == "fp6431") {
      say("note: -tune {} is PRPLL's and is ignored; -fft holds the search to one type", name);
    } else if (!name.empty()) {
      throw InputError(fmt::format("-tune takes quick, minexp=N and maxexp=N, not {}", excerpt(item)));
    }
  }
  if (range.least == 0 && range.most == 0) {  // where GIMPS is testing
    range.least = cpu ? 100'000 : 136'000'000;
    range.most = cpu || range.quick ? range.least : 148'000'000;
  }
  if (range.least == 0 || range.most == 0) { range.least = range.most = std::max(range.least, range.most); }
  if (range.least > range.most) { throw InputError("-tune: minexp is above maxexp"); }
  return range;
}

// The plans that differ from this one in one knob.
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
  return plans;
}

class SizeSearch {
 public:
  SizeSearch(const DeviceSetup& userSetup, u64 p, bool quickly)
      : setup(userSetup), exponent(p), quick(quickly), trials(setup.gpu, p) {}

  // The fastest plan; nothing when none worked before a stop.
  std::optional<Trial> run() {
    const std::vector<Candidate> candidates = findPlans(setup.request, exponent, setup.gpu.hardware);
    std::vector<Trial> shapes = time("shapes", shortList(candidates, quick ? 3 : 20, quick ? 1.3 : 1.6));
    if (shapes.empty()) { return {}; }
    preferStandardSizes(shapes, exponent);
    if (quick && setup.gpu.hardware.cpu) { return shapes[0]; }

    // Knobs act on one pass or the other, so those that gain alone mostly gain together.
    std::vector<Plan> finalists{shapes[0].plan};
    Plan together = shapes[0].plan;
    const std::vector<Trial> tweaks = time("options", neighbours(shapes[0].plan, exponent, setup));
    for (auto tweak = tweaks.rbegin(); tweak != tweaks.rend(); ++tweak) {
      if (tweak->micros < shapes[0].micros * WORTHWHILE_GAIN) { together = withKnobs(together, tweak->plan.knobs); }
    }
    for (const Plan& plan :
         {together, tweaks.empty() ? together : tweaks[0].plan, shapes[shapes.size() > 1 ? 1 : 0].plan}) {
      if (std::ranges::count(finalists, plan) == 0) { finalists.push_back(plan); }
    }
    const std::vector<Trial> finals = time("finals", finalists, 4);
    return stopRequested() || finals.empty() ? shapes[0] : finals[0];
  }

 private:
  std::vector<Trial> time(std::string_view round, const std::vector<Plan>& plans, double care = 1) {
    size_t done = 0;
    const auto showProgress = [&] {
      showBar(static_cast<double>(done) / static_cast<double>(plans.size() + 1),
              fmt::format("{} {}: {} of {}", exponent, round, done, plans.size()));
    };
    showProgress();
    auto worked = trials.run(plans, (quick ? 0.1 : 0.25) * care, [&](const Trial& trial) {
      say("{} {} {}/{}: {} {}", exponent, round, ++done, plans.size(),
          trial.failure.empty() ? fmt::format("{:9.1f} us", trial.micros) : "failed, as " + trial.failure + ":",
          trial.plan.spec());
      showProgress();
    });
    showBar(0, "");
    return worked;
  }

  const DeviceSetup& setup;
  u64 exponent;
  bool quick;
  Trials trials;
};

// Our lines come first, so that the user's own settings win.
void writeConfig(const std::filesystem::path& file, const device::Device& device, double micros) {
  constexpr std::string_view MARK = "# from -tune";
  const TextFile old = TextFile::read(file, 1 << 20);
  TextFile config = old;
  for (size_t i = config.size(); i-- > 0;) { config.erase(i); }
  const auto log = static_cast<u64>(std::pow(10, std::clamp(std::round(std::log10(30e6 / micros)), 3.0, 6.0)));
  config.append(fmt::format("-log {} {} on {}, whose plans are in tune.txt", log, MARK, device.name));
  for (size_t i = 0; i < old.size(); ++i) {
    if (old[i].find(MARK) == std::string_view::npos) { config.append(old[i]); }
  }
  replaceFile(file, config.bytes());
}

}  // namespace

void tune(const DeviceSetup& setup, std::string_view list, const std::filesystem::path& configFile) {
  const TuneRange range = parseRange(list, setup.gpu.hardware.cpu);
  std::optional<Trial> first;
  for (u64 exponent = range.least; exponent <= range.most && !stopRequested();) {
    const auto best = SizeSearch(setup, exponent, range.quick).run();
    if (!best && stopRequested()) { break; }
    if (!best) {
      throw DeviceError(fmt::format("no plan for exponent {} works on {}", exponent, setup.gpu.device().name));
    }
    rememberPlan(setup.tuneFile, setup.gpu.device(), exponent, {best->plan, best->micros}, true,
                 setup.request.arithmetic == nullptr);
    say("{} best: {:.1f} us with {}, up to exponent {}", exponent, best->micros, best->plan.spec(),
        best->plan.maxExponent());
    if (!first) { first = best; }
    const Arithmetic& arithmetic = *best->plan.arithmetic;
    const u64 size = std::min(best->plan.words(), sizeFor(arithmetic, exponent));
    exponent = std::max(exponent, arithmetic.maxExponent(size)) + 1;
  }
  if (!first) { return; }
  writeConfig(configFile, setup.gpu.device(), first->micros);
  say("wrote {} and {}", pathText(setup.tuneFile), pathText(configFile));
}

}  // namespace gpuowl::tune
