#include "tune/range.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/log.h"
#include "base/text.h"

namespace gpuowl::tune {

namespace {

constexpr u64 ON_A_CPU = 100'000;
constexpr u64 WORTH_A_FULL_SEARCH = 10'000'000;  // smaller tests take minutes
constexpr double USUAL_RANGE_SECONDS = 220;

constexpr auto PRPLL_ITEMS =
    std::to_array<std::string_view>({"noconfig", "inplace", "fp64", "ntt", "nofp32", "fp32", "fp6431", "1k256", "m61",
                                     "pfa", "pm1", "regs", "variants", "fine", "warmup"});

struct TuneItems {
  bool quick = false;
  std::optional<u64> least, most;
};

u64 exponentIn(std::string_view item, std::string_view text, u64 least) {
  const std::optional<u64> value = toScaledWhole(lowerCase(text));
  if (value >= least && *value < 1'000'000'000'000) { return *value; }
  throw InputError(fmt::format("-tune: {} needs an exponent from {} up", excerpt(item), least));
}

TuneItems parseItems(std::string_view list) {
  TuneItems items;
  for (const std::string_view item : split(list, ',')) {
    const std::string name = lowerCase(item.substr(0, item.find('=')));
    const std::string_view value = item.substr(item.find('=') + 1);
    if (name == "quick") {
      items.quick = true;
    } else if (name == "minexp") {
      items.least = exponentIn(item, value, 0);
    } else if (name == "maxexp") {
      items.most = exponentIn(item, value, FIRST_DEVICE_EXPONENT);
    } else if (name == "exp") {
      items.least = exponentIn(item, value.substr(0, value.find('-')), 0);
      items.most = exponentIn(item, value.substr(value.find('-') + 1), FIRST_DEVICE_EXPONENT);
    } else if (std::ranges::count(PRPLL_ITEMS, name) != 0) {
      say("note: -tune {} is PRPLL's and is ignored; -fft holds the search to one type", name);
    } else if (!name.empty()) {
      throw InputError(fmt::format("-tune takes quick, minexp=N, maxexp=N and exp=N-N, not {}", excerpt(item)));
    }
  }
  return items;
}

}  // namespace

TuneRange parseRange(std::string_view list, const DeviceSetup& setup) {
  const auto [quick, least, most] = parseItems(list);
  const PlanRequest& request = setup.request;
  const bool cpu = setup.gpu.hardware.cpu;
  const u64 words = request.plan ? request.plan->words() : request.words;
  const u64 usualLeast = cpu ? ON_A_CPU : FIRST_TESTS_FROM, usualMost = cpu ? ON_A_CPU : FIRST_TESTS_TO;
  const bool unbounded = least && *least < FIRST_DEVICE_EXPONENT;

  TuneRange range{usualLeast, quick ? usualLeast : usualMost};
  if (unbounded) {
    range = {FIRST_DEVICE_EXPONENT, most.value_or(usualMost), WORTH_A_FULL_SEARCH};
  } else if (least || most) {
    range = {least.value_or(most.value_or(0)), most.value_or(least.value_or(0))};
  } else if (!quick && !cpu && request.leavesSizeOpen()) {
    range.seconds = USUAL_RANGE_SECONDS;
  }
  if (range.least > range.most) { throw InputError("-tune: minexp is above maxexp"); }
  if (quick) { range.quickBelow = UINT64_MAX; }
  // A size that is named gets one search: at the exponent that is named, or else near the size's limit.
  if (words != 0 && (unbounded || (!least && !most))) {
    range.least = request.arithmetic->maxExponent(words) / 100 * 99;
  }
  if (!request.leavesSizeOpen()) { range.most = range.least; }
  return range;
}

}  // namespace gpuowl::tune
