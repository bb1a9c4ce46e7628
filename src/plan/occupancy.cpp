#include "plan/occupancy.h"

#include <algorithm>

#include "plan/padding.h"

namespace gpuowl::plan {

namespace {

constexpr u32 SCHEDULERS = 4;  // of a unit, each with its own waves and registers
constexpr u32 REGISTER_STEP = 8, MAX_REGISTERS = 255;
constexpr u32 LOCAL_STEP = 256;  // local memory is dealt out in pieces of at most this size

u32 registersPerLane(const Hardware& hardware) { return hardware.registersPerUnit / SCHEDULERS / hardware.waveWidth; }

}  // namespace

std::vector<u32> stageItems(const Plan& plan, Pass pass) {
  const Line& line = plan.line(pass);
  const u32 lines = plan.localLines(pass, plan.arithmetic->largestRing());
  std::vector<u32> items;
  for (const u32 radix : line.radices) { items.push_back(line.length() / radix * lines); }
  (pass == Pass::rows ? items.back() : items.front()) /= lines;  // the product and the carry take all lines together
  return items;
}

// The exact size takes a search, which is worth it only where it may make room for a group that is needed.
u32 localBytes(const Plan& plan, Pass pass, const Hardware& hardware) {
  const auto [least, most] = localBytesRange(plan, pass);
  const u32 groups = std::max(plan.launchGroups(Pass::rows), plan.launchGroups(Pass::columns)) * hardware.workers;
  const u32 needed = plan.batch > 0 ? UINT32_MAX : divideUp(groups, hardware.units);
  const bool suffices = groupsByLocalMemory(most, hardware) >= std::min(needed, groupsByLocalMemory(least, hardware));
  return suffices ? most : exactLocalBytes(plan, pass);
}

u32 groupsByLocalMemory(u32 bytes, const Hardware& hardware) {
  if (bytes > hardware.localBytes) { return 0; }
  const u32 taken = divideUp(bytes, LOCAL_STEP) * LOCAL_STEP + hardware.localReserveBytes;
  return std::clamp(hardware.localBytesPerUnit / taken, 1U, std::min(16U, hardware.groupsPerUnit));
}

// A butterfly takes a quarter more registers than its values, and some for roots and addresses.
u32 registersNeeded(const Plan& plan, Pass pass, u32 threads) {
  const Line& line = plan.line(pass);
  const Arithmetic& arithmetic = *plan.arithmetic;
  const u32 largestBytes = elemBytes(arithmetic.largestRing());
  const u32 butterfly = std::ranges::max(line.radices) * largestBytes * 5 / 16;
  if (pass == Pass::rows) {
    const u32 pairs = line.radices.back();
    const bool manyRoots = arithmetic.has(Ring::m61) && (pairs == 8 || plan.splits(pass));
    const u32 roots = manyRoots ? 4 * pairs : 0;
    const u32 product = 2 * pairs * largestBytes * 5 / 16 + roots;
    const u32 block = plan.splits(pass) ? pairs * largestBytes / 4 : 0;
    const u32 held = divideUp(line.lastBlocks(), threads) * block;
    const u32 addresses = plan.batch > 0 ? 16 : 0;  // of a job's operands
    return std::max(butterfly, product - block) + held + addresses + 40;
  }
  // The carry also holds words. Rings of 8 bytes need little beside.
  const u32 legs = line.radices[0], legBytes = arithmetic.bytesPerValue() + plan.columns() * arithmetic.wordBytes;
  const u32 held = plan.splits(pass) ? legs * plan.columns() * (arithmetic.bytesPerValue() - largestBytes) / 4 : 0;
  const u32 carry = legs * legBytes * 13 / 40 + held / 4;
  if (largestBytes == 8) { return std::max({butterfly + held, carry, 36U}) + 24; }
  return std::max(butterfly + held + 40, carry + (arithmetic.has(Ring::m61) && legs <= 4 ? 40 : 64));
}

u32 registersFor(u32 groups, u32 threads, const Hardware& hardware) {
  const u32 waves = divideUp(groups * divideUp(threads, hardware.waveWidth), SCHEDULERS);
  return std::min(MAX_REGISTERS, registersPerLane(hardware) / waves / REGISTER_STEP * REGISTER_STEP);
}

u32 groupsByThreads(u32 threads, u32 registers, const Hardware& hardware) {
  const u32 byRegisters = registersPerLane(hardware) / (divideUp(registers, REGISTER_STEP) * REGISTER_STEP);
  const u32 waves = std::min(SCHEDULERS * byRegisters, hardware.threadsPerUnit / hardware.waveWidth);
  return waves / divideUp(threads, hardware.waveWidth);
}

}  // namespace gpuowl::plan
