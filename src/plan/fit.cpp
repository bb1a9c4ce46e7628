#include "plan/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "base/errors.h"

namespace gpuowl::plan {

namespace {

constexpr u32 MAX_THREADS = 512;            // more would leave each too few registers
constexpr u32 RESIDENT_WORDS = 1280 << 10;  // above, launches are a small share of the time
constexpr u32 STAGGER_CYCLES = 16000;       // about half the life of a column work-group

constexpr u64 BATCH_WORDS_PER_UNIT = 32 << 10;  // a launch is then long beside its start and its end
constexpr u64 BATCH_REGISTERS = 80;             // that fit in memory
constexpr u32 MAX_LANES = 4096, MAX_PACK = 16;
constexpr u32 LEAST_LANE_THREADS = 8;  // whose values fill the banks of local memory

// A pass's knobs.
struct PassKnobs {
  Knob threads, registers, ahead;
};
constexpr PassKnobs knobsFor(Pass pass) {
  return pass == Pass::rows ? PassKnobs{Knob::rowThreads, Knob::rowRegisters, Knob::rowAhead}
                            : PassKnobs{Knob::columnThreads, Knob::columnRegisters, Knob::columnAhead};
}

// For so many groups to share a unit. A few spills cost M61's columns less than having their unit to themselves, and
// those of values of 8 bytes less than one group fewer.
u32 leastRegisters(const Plan& plan, Pass pass, u32 threads, u32 groups, const Hardware& hardware) {
  const u32 needed = registersNeeded(plan, pass, threads);
  if (pass != Pass::columns || !hardware.hasPtx()) { return needed; }
  if (plan.arithmetic->has(Ring::m61)) { return groups == 2 && needed > 96 && needed <= 120 ? 96 : needed; }
  return plan.twist() != 0 && needed <= 64 ? 56 : needed;
}

// Of the work-group sizes T that finish some stage in whole rounds, the one with the least T^0.8 * sum over the stages
// of ceil(items / T) / items. A size that leaves no room for a second group on the unit costs 1.25 times that.
u32 bestThreads(const Plan& plan, Pass pass, const Hardware& hardware) {
  const u32 limit = std::min(MAX_THREADS, hardware.maxThreads);
  const std::vector<u32> items = stageItems(plan, pass);
  const bool sharesWaves =
      plan.batch * LEAST_LANE_THREADS >= hardware.waveWidth && std::ranges::min(items) < 2 * hardware.waveWidth;
  const u32 wave = sharesWaves ? LEAST_LANE_THREADS : hardware.waveWidth;
  // The carry is the longest stage, and has a wave's share of every plane.
  if (plan.planes(pass) > 1 && items.size() == 4 && items[0] % hardware.waveWidth == 0 &&
      registersFor(2, items[0], hardware) >= leastRegisters(plan, pass, items[0], 2, hardware) &&
      items[0] <= hardware.maxThreads) {
    return items[0];
  }
  const u32 least = pass == Pass::columns && plan.splits(pass) ? items[0] : 0;  // held rings allow one round
  const u32 fewestRounds = divideUp(std::ranges::min(items), limit);
  const bool roomForTwo = groupsByLocalMemory(localBytes(plan, pass, hardware), hardware) > 1;
  u32 best = limit;
  double leastCost = 1e30;
  for (const u32 rounds : {fewestRounds, 2 * fewestRounds}) {
    for (const u32 count : items) {
      const u32 threads = std::min(limit, divideUp(divideUp(count, rounds), wave) * wave);
      if (threads < least || (rounds != fewestRounds && threads < 192)) { continue; }
      double time = 0;
      for (const u32 other : items) { time += static_cast<double>(divideUp(other, threads)) / other; }
      const bool two =
          roomForTwo && registersFor(2, threads, hardware) >= leastRegisters(plan, pass, threads, 2, hardware);
      if (const double cost = time * std::pow(threads, 0.8) * (two ? 1 : 1.25); cost < leastCost) {
        leastCost = cost;
        best = threads;
      }
    }
  }
  return best;
}

// Enough lanes to make two whole waves or more.
u32 packFor(const Plan& plan, Pass pass, const PassFit& lane, const Hardware& hardware) {
  u32 pack = 1;
  while ((pack * lane.threads < 2 * hardware.waveWidth || pack * lane.threads % hardware.waveWidth != 0) &&
         2 * pack <= std::min(plan.batch, MAX_PACK) &&
         2 * pack * lane.threads <= std::min(MAX_THREADS, hardware.maxThreads) &&
         groupsByLocalMemory(packedBytes(plan, pass, 2 * pack, lane.localBytes), hardware) > 1) {
    pack *= 2;
  }
  return pack;
}

// All but `ahead`. A joined kernel must serve both passes.
PassFit fitPass(const Plan& plan, Pass pass, Launch launch, const Hardware& hardware) {
  const bool joined = launch == Launch::resident || launch == Launch::chained;
  const Pass other = !joined ? pass : pass == Pass::rows ? Pass::columns : Pass::rows;
  const auto most = [&](const auto& need) { return other == pass ? need(pass) : std::max(need(pass), need(other)); };
  PassFit fit;
  fit.threads = valueOf(plan.knobs, knobsFor(pass).threads).value_or(most([&](Pass each) {
    return bestThreads(plan, each, hardware);
  }));
  fit.localBytes = most([&](Pass each) { return localBytes(plan, each, hardware); });
  fit.pack = packFor(plan, pass, fit, hardware);
  fit.localBytes = packedBytes(plan, pass, fit.pack, fit.localBytes);
  const u32 threads = fit.pack * fit.threads;

  const u32 room = groupsByLocalMemory(fit.localBytes, hardware);
  u32 groups = std::max(1U, std::min(room, hardware.threadsPerUnit / threads));
  if (launch == Launch::resident) {  // room for more groups than there are is better spent on registers
    const u32 ofAllWorkers = std::max(plan.rowGroups(), plan.columnGroups()) * hardware.workers;
    groups = std::min(groups, divideUp(ofAllWorkers, hardware.units));
  }
  const auto least = [&](Pass each) { return leastRegisters(plan, each, fit.threads, groups, hardware); };
  while (groups > 1 && registersFor(groups, threads, hardware) < most(least)) { --groups; }
  fit.registers = valueOf(plan.knobs, knobsFor(pass).registers).value_or(registersFor(groups, threads, hardware));
  fit.groupsPerUnit = std::min(room, groupsByThreads(threads, fit.registers, hardware));
  return fit;
}

void fitPasses(Fitted& fit, Launch launch) {
  fit.launch = launch;
  fit.columns = fitPass(fit.shape, Pass::columns, launch, fit.hardware);
  fit.rows = fitPass(fit.shape, Pass::rows, launch, fit.hardware);
}

// Small registers make no trips to memory.
bool waitsForMemory(const Fitted& fit) {
  return fit.hasPtx() && fit.shape.batch == 0 && fit.shape.registerBytes() > fit.hardware.cacheBytes / 2;
}

// How many groups ahead a pass prefetches, where A groups run at once and the cache holds the data of C groups:
//   A       with 2 or 3 groups on a unit and A <= 2 C / 5, in FP64 and in rows whose rings are apart
//   0       if C < A / 2, as a prefetch less than A / 8 ahead comes too late
//   3 A / 4 otherwise, or A / 4 where one group fills a unit; but at most C / 4, which leaves room for those that run
u32 groupsAhead(const Fitted& fit, Pass pass) {
  const u32 perUnit = fit.pass(pass).groupsPerUnit, atOnce = fit.groupsAtOnce(pass);
  const u32 parts = pass == Pass::rows ? fit.groupsPerRow() : 1;
  const auto cached =
      static_cast<u32>(fit.hardware.cacheBytes * fit.shape.launchGroups(pass) * parts / fit.shape.registerBytes());
  const bool suitsWhole = fit.shape.arithmetic->has(Ring::f64) || parts > 1;
  if (suitsWhole && (perUnit == 2 || perUnit == 3) && atOnce <= cached * 2 / 5) { return atOnce; }
  return cached < atOnce / 2 ? 0 : std::min({4096U, atOnce * (perUnit > 1 ? 3 : 1) / 4, cached / 4});
}

bool overlaps(const Fitted& fit) {
  return waitsForMemory(fit) && fit.columns.groupsPerUnit > 1 &&
         fit.shape.columnGroups() > 2 * fit.groupsAtOnce(Pass::columns);
}

// A batch's rows read several registers for each that its columns do, and are quickest where they lie in one piece.
// Longer runs suit the prefetches of M61's rows, in a cache that is large enough to serve the columns too.
u32 usualRun(const Plan& plan, const Hardware& hardware) {
  if (plan.batch > 0) { return plan.columnGroups(); }
  const bool longRuns =
      hardware.hasPtx() && plan.arithmetic->has(Ring::m61) && plan.registerBytes() <= 2 * hardware.cacheBytes;
  return std::min(longRuns ? 32U : 8U, 1U << std::countr_zero(plan.row.stride(0) / plan.columns()));
}

void chooseLaunch(Fitted& fit) {
  const Plan& plan = fit.shape;
  const LaunchWish wish(plan.knobs);
  const bool mayReside = plan.batch == 0 && fit.hardware.workers <= fit.hardware.units;
  if (wish.asked == Launch::resident && mayReside) { return fitPasses(fit, Launch::resident); }
  if (wish.asked == Launch::chained && plan.batch == 0) { return fitPasses(fit, Launch::chained); }
  // A CPU's threads may be put to sleep while another spins on them.
  if (!wish.allows(Launch::fused) || (fit.hardware.cpu && wish.asked != Launch::fused)) {
    return fitPasses(fit, Launch::separate);
  }

  // M61's two passes are slower in one kernel, and so are M31's long ones.
  const bool mayJoin = fit.hasPtx() && plan.batch == 0 && plan.middle.stages() == 0 && !plan.arithmetic->has(Ring::m61);
  if (mayJoin && mayReside && wish.allows(Launch::resident) && plan.words() * fit.hardware.workers <= RESIDENT_WORDS) {
    fitPasses(fit, Launch::resident);
    if (fit.columns.threads == fit.rows.threads) { return; }
  }
  fitPasses(fit, Launch::fused);
  const bool shortPasses = plan.registerBytes() < 4 * fit.hardware.cacheBytes;  // long ones only lose by it
  fit.dependent =
      fit.hasPtx() && fit.hardware.dependentLaunches && valueOf(plan.knobs, Knob::dependent).value_or(shortPasses) != 0;
  if (mayJoin && wish.allows(Launch::chained) && !plan.arithmetic->hasFiniteRing() && !fit.dependent && !fit.tickets &&
      overlaps(fit) && fit.columns.threads == fit.rows.threads && fit.columns.groupsPerUnit == fit.rows.groupsPerUnit) {
    fitPasses(fit, Launch::chained);
  }
}

}  // namespace

u32 Fitted::residentGroups() const {
  return std::min(groupsAtOnce(Pass::columns),
                  std::max(shape.launchGroups(Pass::rows), shape.launchGroups(Pass::columns)));
}

u32 Fitted::storedLanes() const {
  const u32 pack = std::max(columns.pack, rows.pack);
  return divideUp(std::max(1U, shape.batch), pack) * pack;
}

Plan withBatch(Plan plan, u32 wish, const Hardware& hardware) {
  plan.batch = 0;
  if (wish == 0 || plan.middle.stages() > 0) { return plan; }
  const u64 roomBytes = std::min(hardware.memoryBytes / BATCH_REGISTERS, hardware.maxBufferBytes / 8);
  const u64 filling = divideUp(hardware.units * BATCH_WORDS_PER_UNIT, plan.words());
  const auto most =
      static_cast<u32>(std::clamp<u64>(std::min(filling, roomBytes / plan.registerBytes()), 1, MAX_LANES));
  plan.batch = divideUp(wish, divideUp(wish, most));
  return plan;
}

// A batch's rows also keep the addresses of their registers.
u32 packedBytes(const Plan& plan, Pass pass, u32 pack, u32 bytes) {
  constexpr u32 ADDRESS_BYTES = 112;
  return pack * bytes + (plan.batch > 0 && pass == Pass::rows ? ADDRESS_BYTES : 0);
}

Fitted fitted(const Plan& plan, const Hardware& hardware) {
  const auto knob = [&](Knob name, u32 otherwise) { return valueOf(plan.knobs, name).value_or(otherwise); };
  Fitted fit{.shape = plan, .hardware = hardware};
  fit.run = knob(Knob::run, usualRun(plan, hardware));
  fit.assembly = knob(Knob::ptx, hardware.tier) != 0;
  fit.tickets = knob(Knob::tickets, !hardware.hasPtx()) != 0;  // only NVIDIA starts work-groups in order
  fit.stalls = knob(Knob::stall, 0) != 0;
  chooseLaunch(fit);
  // The lighter rings' short groups fill the gaps that M61's leave at the end of a pass. PoCL 6 miscompiles the
  // barriers of three rings apart.
  const bool unequal = plan.arithmetic->has(Ring::m61) && !(hardware.cpu && plan.arithmetic->rings.size() == 3);
  fit.ringsApart = plan.arithmetic->rings.size() > 1 && plan.batch == 0 && !fit.joinsPasses() &&
                   knob(Knob::ringsApart, unequal) != 0;

  for (const Pass pass : {Pass::columns, Pass::rows}) {
    const u32 ahead = waitsForMemory(fit) ? groupsAhead(fit, pass) : 0;
    (pass == Pass::rows ? fit.rows : fit.columns).ahead = knob(knobsFor(pass).ahead, ahead);
  }
  const bool staggers = overlaps(fit) && !fit.dependent && fit.columns.ahead != 0;
  fit.stagger = knob(Knob::stagger, staggers ? STAGGER_CYCLES / fit.columns.groupsPerUnit : 0);
  return fit;
}

u64 engineBytes(const Plan& plan) {
  const u64 linkBytes = plan.words() / plan.columns() * 4;
  const u64 laneBytes = plan.registerBytes() + plan.words() * plan.arithmetic->wordBytes;
  return plan.batch == 0 ? laneBytes + linkBytes : plan.batch * (laneBytes + 5 * linkBytes);  // four products' links
}

Plan plain(Plan plan) {
  std::erase_if(plan.knobs, [](const auto& knob) {
    return !std::set{Knob::columns, Knob::columnSplit, Knob::rowSplit, Knob::columnBare, Knob::rowBare}.contains(
        knob.first);
  });
  plan.knobs.insert({{Knob::columns, plan.columns()}, {Knob::ptx, 0}, {Knob::fused, 0}});
  return plan;
}

std::string passObstacle(const Fitted& fit, Pass pass) {
  const PassFit& ours = fit.pass(pass);
  if (ours.localBytes > fit.hardware.localBytes) {
    return fmt::format("it needs {} KB of local memory, and the device has {}", divideUp(ours.localBytes, 1024),
                       fit.hardware.localBytes >> 10);
  }
  if (ours.threads > fit.hardware.maxThreads || (fit.hardware.hasPtx() && ours.groupsPerUnit == 0)) {
    return "its work-groups are too large for the device";
  }
  if (pass == Pass::columns && fit.shape.splits(pass) && ours.threads < fit.shape.column.stride(0)) {
    return fmt::format("COLUMN_SPLIT needs work-groups of {} threads", fit.shape.column.stride(0));
  }
  return {};
}

std::string obstacle(const Plan& plan, u64 exponent, const Hardware& hardware) {
  if (std::string flaw = plan.flaw(); !flaw.empty()) { return flaw; }
  if (exponent < plan.minExponent()) { return fmt::format("it is too large for exponent {}", exponent); }
  if (plan.arithmetic->has(Ring::f64) && !hardware.fp64) { return "the device has no FP64"; }
  const Fitted fit = fitted(plan, hardware);
  if (fit.assembly && hardware.tier == 0) { return "the device has no PTX"; }
  for (const Pass pass : {Pass::columns, Pass::rows}) {
    if (std::string why = passObstacle(fit, pass); !why.empty()) { return why; }
  }
  if (fit.joinsPasses() && (plan.middle.stages() != 0 || !LaunchWish(plan.knobs).allows(Launch::fused) ||
                            !fit.hasPtx() || fit.columns.threads != fit.rows.threads)) {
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
