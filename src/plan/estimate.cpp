#include "plan/estimate.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace gpuowl::plan {

namespace {

// Costs are per complex value, in about the arithmetic of an FP64 stage of radix 8, which takes a unit this long.
constexpr double MICROS_PER_COST = 6.5e-5;
constexpr double EXCHANGE_COST_PER_BYTE = 0.29;  // through local memory
constexpr double LAUNCH_MICROS = 2.1;
constexpr double MEETING_MICROS_PER_GROUP = 0.0085;  // what resident groups take instead
constexpr double STAGE_MICROS = 0.29;                // the latency of a stage

double ringCost(Ring ring, const Hardware& hardware) {
  switch (ring) {
    case Ring::f64: return hardware.fp64Slowness;
    case Ring::f32: return 1.2;
    case Ring::m31: return 2.95;
    default: return 8;
  }
}

double butterflyCost(Ring ring, u32 radix, const Hardware& hardware) {
  constexpr std::array<double, 17> FLOAT{0, 0, .18, .35, .35, .6, 0, .9, .6, .9, 0, 1.4, 0, 1.65, 0, .95, .9};
  constexpr std::array<double, 17> FINITE{0, 0, .1, .45, .2, 0, 0, 1.6, .6, 1.4, 0, 0, 0, 0, 0, 0, 1.75};
  const auto& costs = isFinite(ring) ? FINITE : FLOAT;
  const u32 even = 1U << std::countr_zero(radix);
  const double roots = (isFinite(ring) ? 1.05 : 0.45) * (radix - 1) / radix;
  return (roots + costs.at(even) + costs.at(radix / even)) * ringCost(ring, hardware);
}

double stageCost(const Plan& plan, Pass pass, u32 stage, u32 rounds, const Hardware& hardware) {
  const bool rows = pass == Pass::rows;
  const Line& line = plan.line(pass);
  const bool last = stage + 1 == line.stages(), multiplies = rows && last, carries = !rows && stage == 0;
  const u32 radix = line.radices[stage], held = radix * (multiplies ? 2 : 1);
  // The carry waits for its neighbour in every round, and the stage that meets device memory is best small.
  double cost = carries ? 3.5 + 2.5 * rounds : stage == 0 || (!rows && last) ? 0.08 * radix : 0;
  for (Ring ring : plan.arithmetic->rings) {
    const double crowding = held > (isFinite(ring) ? 12 : 16) ? 1.16 : 1;  // of the registers
    cost += (EXCHANGE_COST_PER_BYTE * elemBytes(ring) + butterflyCost(ring, radix, hardware)) * crowding;
    if (multiplies) { cost += 1.26 * ringCost(ring, hardware); }
  }
  return cost;
}

// A trip through device memory.
double memoryCost(const Plan& plan, const Hardware& hardware) {
  return plan.arithmetic->bytesPerValue() * (hardware.isHomeCard() ? 3.2 : 1.45);
}

}  // namespace

double estimatePassMicros(const Fitted& fit, Pass pass) {
  const Plan& plan = fit.shape;
  const Hardware& hardware = fit.hardware;
  const bool rows = pass == Pass::rows;
  const u32 threads = fit.pass(pass).threads;
  const double values = rows ? 2 * plan.row.length() : plan.columns() * plan.column.length();
  const double spilling = std::max(1.0, 1.0 * registersNeeded(plan, pass, threads) / fit.pass(pass).registers);
  const double scale = MICROS_PER_COST * std::pow(spilling, 0.27);

  // How long a work-group keeps its unit and the memory busy, and how long it takes when it is alone.
  double busy = 0, alone = 0;
  u32 stage = 0;
  for (const u32 items : stageItems(plan, pass)) {
    const u32 rounds = divideUp(items, threads);
    const double item = stageCost(plan, pass, stage++, rounds, hardware) * values / items * scale;
    busy += item * divideUp(items, 32) * 32;
    alone += STAGE_MICROS + item * rounds * (97 + 39 * divideUp(std::min(threads, items), 128));
  }
  const double narrowness = rows || plan.columns() == 2 ? 1 : plan.columns() == 1 ? 2 : 0.36;
  const double exposed = hardware.isHomeCard()             ? 0.75
                         : plan.registerBytes() > 40 << 20 ? 0.38
                                                           : 0.08;  // past the cache
  const double memory = values * memoryCost(plan, hardware) * narrowness * exposed * MICROS_PER_COST;

  // Groups on a unit hide each other's waits. They run in waves, whose edges blur.
  const auto wave = [&](u32 groups) { return groups == 0 ? 0 : std::hypot(alone, groups * busy, groups * memory); };
  const u32 perUnit = divideUp(plan.launchGroups(pass), hardware.units);
  const u32 room = std::max(1U, fit.pass(pass).groupsPerUnit), together = std::min(perUnit, room);
  const u32 rest = perUnit % together;
  const double whole = wave(together) * (perUnit - rest) / together;
  return (whole + std::lerp(wave(together) * rest / together, wave(rest), 0.4)) * (room == 1 ? 1.05 : 1);
}

double estimateMicros(const Fitted& fit) {
  const Plan& plan = fit.shape;
  const Hardware& hardware = fit.hardware;
  double micros = estimatePassMicros(fit, Pass::columns) + estimatePassMicros(fit, Pass::rows);
  micros += fit.launch == Launch::resident ? MEETING_MICROS_PER_GROUP * fit.residentGroups()
                                           : (fit.joinsPasses() ? 1 : 2) * LAUNCH_MICROS;
  for (const u32 radix : plan.middle.radices) {
    double work = 0;
    for (Ring ring : plan.arithmetic->rings) { work += butterflyCost(ring, radix, hardware) / 2; }
    const double cost = std::max(work, memoryCost(plan, hardware));
    micros += 2 * (LAUNCH_MICROS + static_cast<double>(plan.storedValues()) / hardware.units * cost * MICROS_PER_COST);
  }
  return micros;
}

}  // namespace gpuowl::plan
