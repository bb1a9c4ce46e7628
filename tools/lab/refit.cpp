// Fits the constants of src/plan/costs.h to recorded timings.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <regex>
#include <tuple>
#include <utility>

#include "base/files.h"
#include "lab.h"
#include "plan/estimate.h"
#include "recorded.h"

namespace gpuowl::lab {

namespace {

using Constants = std::array<double, sizeof(Costs) / sizeof(double)>;

// Moving a constant by a factor of e counts as much as this squared error, so those that no timing shows stay put.
constexpr double RELUCTANCE = 0.04;

double squaredLog(double ratio) { return std::pow(std::log(ratio), 2); }

// Rivals share a card, an exponent and a type. A first run times few of them, so their order counts most.
constexpr double ORDER_WEIGHT = 8;

auto rivalry(const Recorded& timing) { return std::tie(timing.like, timing.exponent, timing.fit.shape.arithmetic); }

// The estimates should show at least half of the fastest rival's lead. Rivals come together, the fastest first.
double misorder(const std::vector<Recorded>& timings, const std::vector<double>& estimates) {
  double sum = 0;
  for (size_t i = 0, fastest = 0; i < timings.size(); ++i) {
    if (rivalry(timings[i]) != rivalry(timings[fastest])) { fastest = i; }
    const double wanted = estimates[fastest] * std::sqrt(timings[i].micros / timings[fastest].micros);
    sum += squaredLog(std::max(1.0, wanted / estimates[i]));
  }
  return ORDER_WEIGHT * sum;
}

double misfit(const std::vector<Recorded>& timings, const Constants& constants) {
  const Costs costs = asRecorded(std::bit_cast<Costs>(constants));
  std::vector<double> estimates;
  double sum = 0;
  for (const Recorded& timing : timings) {
    sum += squaredLog(estimates.emplace_back(estimateMicros(timing.fit, costs)) / timing.micros);
    if (timing.rowMicros == 0) { continue; }
    const double share = estimatePassMicros(timing.fit, Pass::rows, costs) + costs.launchMicros;
    const double other = estimatePassMicros(timing.fit, Pass::columns, costs) + costs.launchMicros;
    sum += squaredLog(share / other * timing.columnMicros / timing.rowMicros) / 4;
  }
  return sum + misorder(timings, estimates);
}

// Tries each constant a step up and a step down, with ever smaller steps.
Constants descend(const std::vector<Recorded>& timings, const Constants& start) {
  const auto badness = [&](const Constants& constants) {
    double sum = misfit(timings, constants);
    for (size_t i = 0; i < start.size(); ++i) {
      sum += start[i] == 0 ? 0 : RELUCTANCE * squaredLog(constants[i] / start[i]);
    }
    return sum;
  };
  Constants best = start;
  double least = badness(best);
  for (int round = 0; round < 150; ++round) {
    const double step = 1 + 0.2 * std::pow(0.97, round);
    for (size_t i = 0; i < 2 * best.size(); ++i) {
      if (best[i / 2] == 0) { continue; }
      Constants tried = best;
      tried[i / 2] *= i % 2 == 0 ? step : 1 / step;
      if (const double now = badness(tried); now < least) {
        least = now;
        best = tried;
      }
    }
  }
  return best;
}

// The header has the constants in their order, each after "= ", "{" or ", ".
std::string withConstants(std::string header, const Constants& constants) {
  const std::regex number(R"((= |\{|,\s+)\d[\d.e-]*(?=[;,}]))");
  std::string text;
  std::smatch found;
  for (const double constant : constants) {
    if (!std::regex_search(header, found, number)) { throw std::runtime_error("the header has too few constants"); }
    text += fmt::format("{}{}{:.3g}", found.prefix().str(), found.str(1), constant);
    header = found.suffix();
  }
  return text + header;
}

}  // namespace

bool refit(Arguments arguments) {
  std::vector<Recorded> timings = readTimings(arguments[0]);
  std::ranges::sort(timings, {}, [](const Recorded& row) { return std::pair(rivalry(row), row.micros); });
  const auto before = std::bit_cast<Constants>(FITTED_COSTS), after = descend(timings, before);
  for (const Recorded& timing : timings) {
    fmt::print("{:6} {:10} {:7.1f} us, estimated {:7.1f}: {}\n", timing.like, timing.exponent, timing.micros,
               estimateMicros(timing.fit, asRecorded(std::bit_cast<Costs>(after))), timing.fit.shape.spec());
  }
  const auto percent = [&](const Constants& constants) {
    return 100 * std::sqrt(misfit(timings, constants) / static_cast<double>(timings.size()));
  };
  fmt::print("The typical error goes from {:.1f}% to {:.1f}%.\n", percent(before), percent(after));
  replaceFile(arguments[1], withConstants(readFile(arguments[1], 1 << 20).value_or(""), after));
  return !timings.empty();
}

}  // namespace gpuowl::lab
