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

// Moving a constant by a factor of e counts as much as this squared error in every timing, so those that few show stay
// put.
constexpr double RELUCTANCE = 0.004;

double squaredLog(double ratio) { return std::pow(std::log(ratio), 2); }

// Rivals share a card and a type, and a size or else, with FP64's many sizes, an exponent. A first run times few of
// them, so their order counts most. Batches are not timed at all, and all those of an exponent are rivals.
constexpr double ORDER_WEIGHT = 24;

auto rivalry(const Recorded& timing) {
  const Plan& plan = timing.fit.shape;
  const bool batch = plan.batch > 0;
  return std::tuple(std::string_view(timing.like), batch ? nullptr : plan.arithmetic,
                    plan.arithmetic->hasFiniteRing() && !batch ? plan.words() : timing.exponent);
}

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
  Costs asRanked = costs;  // a home card's plans are ranked with its own memory, and must be in order there too
  asRanked.homeMemoryPerByte = FITTED_COSTS.homeMemoryPerByte;
  asRanked.exposedOnHomeCard = FITTED_COSTS.exposedOnHomeCard;
  std::vector<double> estimates;
  double sum = 0;
  for (const Recorded& timing : timings) {
    estimates.push_back(estimateMicros(timing.fit, asRanked));
    sum += squaredLog(estimateMicros(timing.fit, costs) / timing.micros);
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
    double moved = 0;
    for (size_t i = 0; i < start.size(); ++i) { moved += start[i] == 0 ? 0 : squaredLog(constants[i] / start[i]); }
    return misfit(timings, constants) + RELUCTANCE * static_cast<double>(timings.size()) * moved;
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
constexpr const char* NUMBER = R"((= |\{|,\s+)(\d[\d.e-]*)(?=[;,}]))";

Constants constantsIn(const std::string& header) {
  const std::regex number(NUMBER);
  Constants constants;
  std::sregex_iterator found(header.begin(), header.end(), number);
  for (double& constant : constants) {
    if (found == std::sregex_iterator()) { throw std::runtime_error("the header has too few constants"); }
    constant = std::stod(found++->str(2));
  }
  return constants;
}

std::string withConstants(std::string header, const Constants& constants) {
  const std::regex number(NUMBER);
  std::string text;
  std::smatch found;
  for (const double constant : constants) {
    std::regex_search(header, found, number);
    text += fmt::format("{}{}{:.3g}", found.prefix().str(), found.str(1), constant);
    header = found.suffix();
  }
  return text + header;
}

}  // namespace

bool refit(Arguments arguments) {
  std::vector<Recorded> timings = readTimings(arguments[0]);
  std::ranges::sort(timings, {}, [](const Recorded& row) { return std::pair(rivalry(row), row.micros); });
  std::vector<Recorded> fittedTo, heldOut;
  for (const Recorded& timing : timings) { (timing.heldOut ? heldOut : fittedTo).push_back(timing); }
  const std::string header = readFile(arguments[1], 1 << 20).value_or("");
  const auto before = constantsIn(header), after = descend(fittedTo, before);
  for (const Recorded& timing : timings) {
    fmt::print("{:6} {:10} {:7.1f} us, estimated {:7.1f}: {}\n", timing.like, timing.exponent, timing.micros,
               estimateMicros(timing.fit, asRecorded(std::bit_cast<Costs>(after))), timing.fit.shape.spec());
  }
  const auto report = [&](std::string_view where, const std::vector<Recorded>& rows) {
    const auto percent = [&](const Constants& constants) {
      return 100 * std::sqrt(misfit(rows, constants) / static_cast<double>(rows.size()));
    };
    fmt::print("{} typical error goes from {:.1f}% to {:.1f}%.\n", where, percent(before), percent(after));
  };
  report("The", fittedTo);
  if (!heldOut.empty()) { report("In the rows held out, the", heldOut); }
  replaceFile(arguments[1], withConstants(header, after));
  return !fittedTo.empty();
}

}  // namespace gpuowl::lab
