#include "plan/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/errors.h"

namespace gpuowl::plan {

namespace {

constexpr u32 WARP = 32;
constexpr u32 MAX_THREADS = 512;            // more would leave each too few registers
constexpr u32 REGISTERS_PER_QUARTER = 512;  // a unit has four register files, each this deep and a warp wide
constexpr u32 LOCAL_RESERVE = 1024;         // NVIDIA's, for each work-group
constexpr u32 RESIDENT_WORDS = 1280 << 10;  // above, launches are a small share of the time
constexpr u32 STAGGER_CYCLES = 16000;       // about half the life of a column work-group

u32 groupsByLocalMemory(const Plan& plan, Pass pass, const Hardware& hardware) {
  return std::clamp(
      (hardware.localBytes + (hardware.hasPtx() ? 2 : 1) * LOCAL_RESERVE) / (localBytes(plan, pass) + LOCAL_RESERVE),
      1U, 16U);
}

// Among the work-group sizes that finish some stage in whole rounds, one that is soon done with few threads, and that
// leaves room for a second group.
u32 bestThreads(const Plan& plan, Pass pass, const Hardware& hardware) {
  const u32 limit = std::min(MAX_THREADS, hardware.maxThreads);
  const std::vector<u32> items = stageItems(plan, pass);
  const u32 fewestRounds = divideUp(std::ranges::min(items), limit);
  const bool roomForTwo = groupsByLocalMemory(plan, pass, hardware) > 1;
  u32 best = limit;
  double leastCost = 1e30;
  for (const u32 rounds : {fewestRounds, 2 * fewestRounds}) {
    for (const u32 count : items) {
      const u32 threads = std::min(limit, divideUp(divideUp(count, rounds), WARP) * WARP);
      if (rounds != fewestRounds && threads < 192) { continue; }
      double time = 0;
      for (const u32 other : items) { time += static_cast<double>(divideUp(other, threads)) / other; }
      const bool two = roomForTwo && registersFor(2, threads) >= registersNeeded(plan, pass);
      if (const double cost = time * std::pow(threads, 0.8) * (two ? 1 : 1.25); cost < leastCost) {
        leastCost = cost;
        best = threads;
      }
    }
  }
  return best;
}

}  // namespace

u32 registersNeeded(const Plan& plan, Pass pass) {
  const Line& line = plan.line(pass);
  u32 values = std::ranges::max(line.radices), need = 0;
  if (pass == Pass::rows) { values = std::max(values, 2 * line.radices.back()); }
  for (Ring ring : plan.arithmetic->rings) { need = std::max(need, values * elemBytes(ring) * 5 / 16 + 40); }
  if (pass == Pass::columns) {
    const u32 legBytes = plan.arithmetic->bytesPerValue() + plan.columns() * plan.arithmetic->wordBytes;
    need = std::max(need, line.radices[0] * legBytes * 13 / 40 + 64);
  }
  return std::min(255U, need);
}

u32 registersFor(u32 groups, u32 threads) {
  return std::min(255U, REGISTERS_PER_QUARTER / divideUp(groups * divideUp(threads, WARP), 4) / 8 * 8);
}

std::vector<u32> stageItems(const Plan& plan, Pass pass) {
  const Line& line = plan.line(pass);
  std::vector<u32> items;
  for (const u32 radix : line.radices) {
    items.push_back(line.length() / radix * (pass == Pass::rows ? 2 : plan.columns()));
  }
  if (pass == Pass::rows) {
    items.back() /= 2;
  } else {
    items.front() /= plan.columns();
  }
  return items;
}

Plan fitted(Plan plan, const Hardware& hardware) {
  Knobs& knobs = plan.knobs;
  knobs.try_emplace(Knob::columns, plan.columns());
  knobs.try_emplace(Knob::run, std::min(8U, 1U << std::countr_zero(plan.row.stride(0) / plan.columns())));
  knobs.try_emplace(Knob::ptx, hardware.hasPtx());
  knobs.try_emplace(Knob::fused, !hardware.cpu);  // a CPU's threads may be put to sleep while another spins on them
  knobs.try_emplace(Knob::tickets, !hardware.hasPtx());

  const bool mayJoin = knobs[Knob::ptx] != 0 && knobs[Knob::fused] != 0 && plan.middle.stages() == 0 &&
                       !knobs.contains(Knob::columnThreads) && !knobs.contains(Knob::rowThreads);
  const bool chained = knobs.contains(Knob::chained) && knobs[Knob::chained] != 0;
  // M61's two passes are slower in one kernel.
  const bool small = plan.words() <= RESIDENT_WORDS && !plan.arithmetic->has(Ring::m61);
  knobs.try_emplace(Knob::resident, mayJoin && !chained && small);
  const bool joined = chained || knobs[Knob::resident] != 0;  // one kernel runs both passes
  const bool waitsForMemory = hardware.hasPtx() && plan.registerBytes() > 24 << 20 && !plan.arithmetic->has(Ring::m61);
  for (const Pass pass : {Pass::columns, Pass::rows}) {
    const Pass other = pass == Pass::rows ? Pass::columns : Pass::rows;
    const auto forKernel = [&](const auto& need) { return std::max(need(pass), joined ? need(other) : 0); };
    knobs.try_emplace(threadsKnob(pass), forKernel([&](Pass each) { return bestThreads(plan, each, hardware); }));
    const u32 threads = knobs[threadsKnob(pass)];
    const u32 needed = forKernel([&](Pass each) { return registersNeeded(plan, each); });
    u32 groups = groupsByLocalMemory(plan, pass, hardware);
    while (groups > 1 && registersFor(groups, threads) < needed) { --groups; }
    knobs.try_emplace(registersKnob(pass), registersFor(groups, threads));
    const u32 atOnce = groupsPerUnit(plan, pass, hardware) * hardware.units;
    knobs.try_emplace(aheadKnob(pass), waitsForMemory ? std::min(4096U, atOnce / 2) : 0);
  }

  const u32 perUnit = groupsPerUnit(plan, Pass::columns, hardware);
  const bool overlaps = waitsForMemory && perUnit > 1 && plan.columnGroups() > 2 * perUnit * hardware.units;
  knobs.try_emplace(Knob::stagger, overlaps ? STAGGER_CYCLES / perUnit : 0);
  knobs.try_emplace(Knob::chained, mayJoin && !joined && overlaps && knobs[Knob::tickets] == 0 &&
                                       knobs[Knob::columnThreads] == knobs[Knob::rowThreads] &&
                                       perUnit == groupsPerUnit(plan, Pass::rows, hardware));
  return plan;
}

bool joinsPasses(const Plan& plan) { return plan.knobs.at(Knob::resident) + plan.knobs.at(Knob::chained) != 0; }

u32 groupsPerUnit(const Plan& plan, Pass pass, const Hardware& hardware) {
  const u32 warps = 4 * (REGISTERS_PER_QUARTER / (divideUp(plan.knobs.at(registersKnob(pass)), 8) * 8));
  return std::min(groupsByLocalMemory(plan, pass, hardware), warps / divideUp(plan.knobs.at(threadsKnob(pass)), WARP));
}

u32 residentGroups(const Plan& plan, const Hardware& hardware) {
  const u32 perUnit =
      std::min(groupsPerUnit(plan, Pass::columns, hardware), groupsByLocalMemory(plan, Pass::rows, hardware));
  return std::min(hardware.units * perUnit, std::max(plan.turns(Pass::rows), plan.turns(Pass::columns)));
}

u64 engineBytes(const Plan& plan) {
  return plan.registerBytes() + plan.words() * plan.arithmetic->wordBytes + plan.words() / plan.columns() * 4;
}

Plan plain(Plan plan) {
  plan.knobs = {{Knob::columns, plan.columns()}, {Knob::ptx, 0}, {Knob::fused, 0}};
  return plan;
}

std::string obstacle(const Plan& asked, u64 exponent, const Hardware& hardware) {
  if (std::string flaw = asked.flaw(); !flaw.empty()) { return flaw; }
  if (exponent < asked.minExponent()) { return fmt::format("it is too large for exponent {}", exponent); }
  const Plan plan = fitted(asked, hardware);
  const Knobs& knobs = plan.knobs;
  if (plan.arithmetic->has(Ring::f64) && !hardware.fp64) { return "the device has no FP64"; }
  if (knobs.at(Knob::ptx) != 0 && !hardware.hasPtx()) { return "the device has no PTX"; }
  for (const Pass pass : {Pass::columns, Pass::rows}) {
    if (!fitsLocalMemory(plan, pass, hardware.localBytes)) {
      return fmt::format("it needs {} KB of local memory, and the device has {}",
                         divideUp(localBytes(plan, pass), 1024), hardware.localBytes >> 10);
    }
    if (knobs.at(threadsKnob(pass)) > hardware.maxThreads ||
        (hardware.hasPtx() && groupsPerUnit(plan, pass, hardware) == 0)) {
      return "its work-groups are too large for the device";
    }
  }
  if (joinsPasses(plan) && (plan.middle.stages() != 0 || knobs.at(Knob::fused) == 0 || knobs.at(Knob::ptx) == 0 ||
                            knobs.at(Knob::columnThreads) != knobs.at(Knob::rowThreads))) {
    return "RESIDENT and CHAINED need PTX, two passes, the fused carry, and as many threads for rows as for columns";
  }
  const u64 bytes = engineBytes(plan) + TEST_REGISTERS * plan.registerBytes();
  if (bytes > hardware.memoryBytes || plan.registerBytes() > hardware.maxBufferBytes) {
    return fmt::format("it needs {} MB of device memory in buffers of {} MB, and may use {} MB in buffers of {} MB",
                       (bytes >> 20) + 1, (plan.registerBytes() >> 20) + 1, hardware.memoryBytes >> 20,
                       std::min(hardware.memoryBytes, hardware.maxBufferBytes) >> 20);
  }
  return {};
}

void checkRunnable(const Plan& plan, u64 exponent, const Hardware& hardware) {
  const std::string why = obstacle(plan, exponent, hardware);
  if (!why.empty()) { throw InputError(fmt::format("plan {} cannot run: {}", plan.spec(), why)); }
}

}  // namespace gpuowl::plan
