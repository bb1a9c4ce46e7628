#include "plan/estimate.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace {

// Costs are per complex value, in FP64 stages of radix 8, each of which takes a unit this long.
constexpr double MICROS_PER_COST = 2.9e-4;
constexpr double COST_PER_BYTE = 0.24;  // a trip through device memory
constexpr double LAUNCH_MICROS = 2.5;

double ringCost(Ring ring, const Hardware& hardware) {
  switch (ring) {
    case Ring::f64: return 0.4 + 0.6 * hardware.fp64Slowness;
    case Ring::f32: return 0.6;
    case Ring::m31: return 1.3;
    default: return 3.4;
  }
}

double stageCost(Ring ring, u32 radix) {
  constexpr std::array<double, 17> BUTTERFLY{0, 0, .1, .2, .2, .35, 0, .5, .35, .5, 0, .8, 0, .95, 0, .55, .52};
  constexpr std::array<double, 17> FINITE_BUTTERFLY{0, 0, .06, .25, .12, 0, 0, .9, .35, .8, 0, 0, 0, 0, 0, 0, 1};
  const auto& costs = isFinite(ring) ? FINITE_BUTTERFLY : BUTTERFLY;
  const u32 even = 1U << std::countr_zero(radix);
  const double roots = (isFinite(ring) ? 0.6 : 0.25) * (radix - 1) / radix, exchange = isFinite(ring) ? 0.12 : 0.43;
  return exchange + roots + costs.at(even) + costs.at(radix / even);
}

double memoryCost(const Plan& plan) { return COST_PER_BYTE * plan.arithmetic->bytesPerValue() * (plan.registerBytes() > 20 << 20 ? 1 : 0.6); }

}  // namespace

double estimatePassMicros(const Plan& plan, Pass pass, const Hardware& hardware) {
  const bool rows = pass == Pass::rows;
  const Line& line = rows ? plan.row : plan.column;
  const u32 threads = plan.knobs.at(threadsKnob(pass));
  const std::vector<u32> items = stageItems(plan, pass);
  double work = 0;
  for (u32 s = 0; s < line.stages(); ++s) {
    const double idle = std::ceil(static_cast<double>(items[s]) / threads) * threads / items[s];
    for (Ring ring : plan.arithmetic->rings) {
      const double extra = s != 0 ? 0 : rows ? 0.3 * ringCost(ring, hardware) : 0.9;  // the product, or the carry
      work += (stageCost(ring, line.radices[s]) * ringCost(ring, hardware) + extra) * std::pow(idle, 0.4);
    }
  }
  const double spills = std::max(1.0, static_cast<double>(registersNeeded(plan, pass)) / plan.knobs.at(registersKnob(pass)));

  // Groups on a unit hide each other's waits for memory and at barriers, and warps each other's latencies.
  const double groups = rows ? plan.rowGroups() : plan.columnGroups() + 1;
  const double perUnit = std::ceil(groups / hardware.units);
  const double together = std::min<double>(perUnit, std::max(1U, groupsPerUnit(plan, pass, hardware)));
  const double memory = memoryCost(plan) * (rows ? 0.8 : 0.75 + 0.5 / plan.columns());
  const double cost = std::max(work * spills, memory) + std::min(work, memory) * 0.45 / together;
  const double latency = 1 + 1.5 / (together * threads / 32);
  const double values = line.length() * (rows ? 2 : plan.columns());
  return LAUNCH_MICROS + perUnit * values * cost * latency * MICROS_PER_COST / 1.2;
}

double estimateMicros(const Plan& plan, const Hardware& hardware) {
  double micros = estimatePassMicros(plan, Pass::columns, hardware) + estimatePassMicros(plan, Pass::rows, hardware);
  for (const u32 radix : plan.middle.radices) {
    double work = 0;
    for (Ring ring : plan.arithmetic->rings) { work += stageCost(ring, radix) * ringCost(ring, hardware) / 2; }
    micros += 2 * (LAUNCH_MICROS + static_cast<double>(plan.storedValues()) / hardware.units * std::max(work, memoryCost(plan)) * MICROS_PER_COST);
  }
  return micros;
}
