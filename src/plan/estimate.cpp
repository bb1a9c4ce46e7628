#include "plan/estimate.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace {

// Costs are per complex value, in about one FP64 stage of radix 8, which takes a unit this long.
constexpr double MICROS_PER_COST = 2.82e-4;
constexpr double COST_PER_BYTE = 0.24;  // a trip through device memory
constexpr double LAUNCH_MICROS = 1.2;
constexpr double STAGE_MICROS = 0.84;  // the latency of a stage, which no other work-group hides at the end of a pass

double ringCost(Ring ring, const Hardware& hardware) {
  switch (ring) {
    case Ring::f64: return 0.4 + 0.6 * hardware.fp64Slowness;
    case Ring::f32: return 1.24;
    case Ring::m31: return 1.59;
    default: return 3.94;
  }
}

// A thread holds `held` values, and too many crowd its registers.
double stageCost(Ring ring, u32 radix, u32 held, const Hardware& hardware) {
  constexpr std::array<double, 17> BUTTERFLY{0, 0, .1, .2, .2, .35, 0, .5, .35, .5, 0, .8, 0, .95, 0, .55, .52};
  constexpr std::array<double, 17> FINITE_BUTTERFLY{0, 0, .06, .25, .12, 0, 0, .9, .35, .8, 0, 0, 0, 0, 0, 0, 1};
  const bool finite = isFinite(ring);
  const auto& costs = finite ? FINITE_BUTTERFLY : BUTTERFLY;
  const u32 even = 1U << std::countr_zero(radix);
  const double roots = (finite ? 0.6 : 0.25) * (radix - 1) / radix, exchange = finite ? 0.12 : 0.4;
  const double crowding = finite && held > 9 ? 1.45 : held > 16 ? 1.11 : 1;
  return (exchange + roots + costs.at(even) + costs.at(radix / even)) * crowding * ringCost(ring, hardware);
}

// Cards with weak FP64 are home cards, which also have less bandwidth for each unit.
double memoryCost(const Plan& plan, const Hardware& hardware) {
  return COST_PER_BYTE * plan.arithmetic->bytesPerValue() * (plan.registerBytes() > 40 << 20 ? 1 : 0.82) *
         (hardware.fp64Slowness > 4 || !hardware.fp64 ? 1.8 : 1);
}

double arithmeticCost(const Plan& plan, Pass pass, const Hardware& hardware) {
  const bool rows = pass == Pass::rows;
  const Line& line = rows ? plan.row : plan.column;
  const u32 threads = plan.knobs.at(threadsKnob(pass));
  const std::vector<u32> items = stageItems(plan, pass);
  double cost = 0;
  for (u32 s = 0; s < line.stages(); ++s) {
    const double rounds = std::ceil(static_cast<double>(items[s]) / threads);
    const u32 held = line.radices[s] * (rows && s + 1 == line.stages() ? 2 : 1);
    for (Ring ring : plan.arithmetic->rings) {
      // The product, or the carry, which waits for its neighbour in every round.
      // A column's last radix is best small, and even: the padding of an odd one leaves bank conflicts.
      double extra = s != 0 ? 0 : rows ? 0.57 * ringCost(ring, hardware) : 1.14 + 0.5 * rounds;
      if (!rows && s + 1 == line.stages()) { extra += 0.02 * line.radices[s] + 0.05 * (line.radices[s] % 2); }
      cost += (stageCost(ring, line.radices[s], held, hardware) + extra) * std::pow(rounds * threads / items[s], 0.49);
    }
  }
  return cost * std::max(1.0, static_cast<double>(registersNeeded(plan, pass)) / plan.knobs.at(registersKnob(pass)));
}

}  // namespace

double estimatePassMicros(const Plan& plan, Pass pass, const Hardware& hardware) {
  const bool rows = pass == Pass::rows;
  const double work = arithmeticCost(plan, pass, hardware),
               memory = memoryCost(plan, hardware) * (rows || plan.columns() > 1 ? 1 : 2);

  // Groups on a unit hide each other's waits for memory and at barriers, and warps each other's latencies.
  const double perUnit = std::ceil((rows ? plan.rowGroups() : plan.columnGroups() + 1.0) / hardware.units);
  const double together = std::min<double>(perUnit, std::max(1U, groupsPerUnit(plan, pass, hardware)));
  const double cost = std::max(work, memory) + std::min(work, memory) * 0.47 / together;
  const double latency = 1 + 1.48 / (together * plan.knobs.at(threadsKnob(pass)) / 32);
  const double values = rows ? 2 * plan.row.length() : plan.columns() * plan.column.length();
  return LAUNCH_MICROS + STAGE_MICROS * (rows ? plan.row : plan.column).stages() +
         perUnit * values * cost * latency * MICROS_PER_COST;
}

double estimateMicros(const Plan& plan, const Hardware& hardware) {
  double micros = estimatePassMicros(plan, Pass::columns, hardware) + estimatePassMicros(plan, Pass::rows, hardware);
  if (joinsPasses(plan)) { micros -= 2 * LAUNCH_MICROS; }
  for (const u32 radix : plan.middle.radices) {
    double work = 0;
    for (Ring ring : plan.arithmetic->rings) { work += stageCost(ring, radix, radix, hardware) / 2; }
    const double cost = std::max(work, 1.4 * memoryCost(plan, hardware));
    micros += 2 * (LAUNCH_MICROS + STAGE_MICROS +
                   static_cast<double>(plan.storedValues()) / hardware.units * cost * MICROS_PER_COST);
  }
  return micros;
}
