#include "plan/estimate.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace gpuowl::plan {

namespace {

constexpr u32 THREADS_PER_ISSUE = 128;
constexpr u32 PRODUCTS_PER_ROUND = 3;  // of a batch, in the mean
// A ring's instructions over those on sm_75: on sm_61, and for M31 in portable code. No such card has been timed.
constexpr double M31_WITHOUT_WIDE_PRODUCTS = 1.9, M61_WITHOUT_WIDE_PRODUCTS = 2.3, M31_WITHOUT_PTX = 1.35;

struct Model {
  const Fitted& fit;
  const Costs& costs;
  const Plan& plan = fit.shape;
  const Hardware& hardware = fit.hardware;

  [[nodiscard]] double ringFactor(Ring ring) const {
    switch (ring) {
      case Ring::f64: return hardware.fp64Slowness;
      case Ring::f32: return costs.f32;
      case Ring::m31:
        return costs.m31 * (hardware.lacksWideProducts() ? M31_WITHOUT_WIDE_PRODUCTS
                            : fit.hasPtx()               ? 1
                                                         : M31_WITHOUT_PTX);
      case Ring::m61: break;
    }
    return costs.m61 * (hardware.lacksWideProducts() ? M61_WITHOUT_WIDE_PRODUCTS : 1);
  }

  // Its twiddles are those of a butterfly with so many legs.
  [[nodiscard]] double butterflyWork(Ring ring, u32 radix, u32 twiddled) const {
    const auto& transform = ring == Ring::m31   ? costs.m31Transform
                            : ring == Ring::m61 ? costs.m61Transform
                                                : costs.floatTransform;
    const u32 even = 1U << std::countr_zero(radix);
    const double twiddle = isFinite(ring) ? costs.finiteTwiddle : costs.floatTwiddle;
    return (twiddle * (twiddled - 1) / twiddled + transform.at(even) + transform.at(radix / even)) * ringFactor(ring);
  }

  [[nodiscard]] double batchRowFactor() const {
    return costs.batchRows * (plan.arithmetic->rings.size() == 3 ? costs.batchThreeRings : 1) *
           (plan.row.radices.back() == 8 ? costs.batchEightPairs : 1);
  }

  // Forward and inverse together.
  [[nodiscard]] double stageWork(Pass pass, u32 stage, u32 rounds) const {
    const bool rows = pass == Pass::rows, first = stage == 0, last = stage + 1 == plan.line(pass).stages();
    const bool multiplies = rows && last, carries = !rows && first, loads = rows ? first : last;
    const u32 radix = plan.line(pass).radices[stage], held = radix * (multiplies ? 2 : 1);
    const u32 twiddled = carries ? 1 : loads && !rows ? radix / plan.odd() : radix;
    double work = loads ? costs.loadPerLeg * radix : 0;
    if (multiplies) { work += costs.blockRoots / radix; }
    if (loads && twiddled > 1 && !rows) { work += costs.lastColumnRoots; }
    if (carries) {
      work += costs.carry + costs.carryWaitPerRound * rounds + costs.unusedCarry * ((4 - radix % 4) % 4) / radix;
    }
    for (const Ring ring : plan.arithmetic->rings) {
      const double crowding = ring == Ring::m61 ? (held > 12 ? costs.crowdedM61 : 1) : held > 16 ? costs.crowded : 1;
      work += (costs.exchangePerByte * elemBytes(ring) + butterflyWork(ring, radix, twiddled)) * crowding;
      if (multiplies) { work += costs.product * ringFactor(ring); }
      if (carries && isFinite(ring)) { work += costs.finiteCarry * ringFactor(ring); }
    }
    if (rows && radix == 16 && isNarrow()) { work *= costs.narrowRowsOf16; }
    if (plan.batch > 0) {
      work = rows ? work * batchRowFactor() : (work + (carries ? costs.batchPerLeg * radix : 0)) * costs.batchColumns;
    }
    const double split = !rows ? costs.splitColumns : isNarrow() ? costs.splitNarrowRows : costs.splitRows;
    return work * (plan.splits(pass) ? split : 1) *
           (!plan.isBare(pass) ? 1
            : rows             ? costs.bareRows
                               : costs.bareColumns);
  }

  // The residues that are multiplied at once.
  [[nodiscard]] u32 residues() const { return plan.batch == 0 ? fit.sharers() : PRODUCTS_PER_ROUND * plan.batch; }

  [[nodiscard]] bool isNarrow() const { return elemBytes(plan.arithmetic->largestRing()) == 8; }

  [[nodiscard]] double memoryWork() const {
    return plan.arithmetic->bytesPerValue() * (hardware.isHomeCard() ? costs.homeMemoryPerByte : costs.memoryPerByte);
  }

  [[nodiscard]] double exposedMemoryWork(Pass pass) const {
    const u32 columns = pass == Pass::rows ? 2 : plan.columns();
    if (plan.batch > 0) {
      return memoryWork() * (pass == Pass::rows ? costs.batchRowMemory
                             : columns < 4      ? costs.batchColumnMemory
                                                : costs.batchFourColumnMemory);
    }
    const double narrowness = columns == 2   ? 1
                              : columns == 1 ? costs.oneColumn
                              : isNarrow()   ? costs.fourNarrowColumns
                                             : costs.fourColumns;
    const bool cached = plan.registerBytes() <= hardware.cacheBytes * 4 / 5;
    const double exposed = hardware.isHomeCard() ? costs.exposedOnHomeCard
                           : cached              ? costs.exposedInCache
                                                 : costs.exposedPastCache;
    return memoryWork() * narrowness * exposed;
  }

  // With w < 2 waves a Radeon's SIMD hides no wait. The factor sqrt(2 / w) is a guess, as no Radeon has been timed.
  [[nodiscard]] double radeonWaits(const PassFit& pass) const {
    const double wavesPerSimd =
        std::max(1U, pass.groupsPerUnit) * divideUp(pass.pack * pass.threads, hardware.waveWidth) / 4.0;
    return hardware.vendor == Vendor::amd ? std::sqrt(std::max(1.0, 2 / wavesPerSimd)) : 1;
  }

  [[nodiscard]] double passMicros(Pass pass) const {
    const PassFit& ours = fit.pass(pass);
    const double values = pass == Pass::rows ? 2 * plan.row.length() : plan.columns() * plan.column.length();
    const double spilling = std::max(1.0, 1.0 * registersNeeded(plan, pass, ours.threads) / ours.registers);
    const double microsPerWork = costs.microsPerWork * std::pow(spilling, costs.spillPower);
    const u32 turns = pass == Pass::rows && plan.splits(pass) ? 2 : 1;

    // How long a work-group keeps its unit and the memory busy, and how long it takes when it is alone.
    double busy = 0, alone = 0;
    u32 stage = 0;
    for (const u32 items : stageItems(plan, pass)) {
      const u32 rounds = divideUp(items, ours.threads),
                issues = divideUp(ours.pack * std::min(ours.threads, items), THREADS_PER_ISSUE);
      const double item = stageWork(pass, stage++, rounds) * values / items * microsPerWork;
      const u32 inStep = ours.threads % hardware.waveWidth == 0 || plan.batch == 0 ? hardware.waveWidth : ours.threads;
      busy += item * divideUp(ours.pack * divideUp(items, inStep) * inStep, hardware.waveWidth) * hardware.waveWidth;
      alone += turns * costs.stageMicros + item * rounds * (costs.aloneLatency + costs.aloneIssue * issues);
    }
    const double memory = ours.pack * values * exposedMemoryWork(pass) * costs.microsPerWork;

    // Among several workers a pass ends with a group that has waited for the others on its unit.
    if (fit.sharers() > 1) {
      const u32 resident = std::max(1U, fit.residentGroups());
      const u32 others = divideUp(resident * fit.sharers(), hardware.units) - 1;
      const u32 rounds = divideUp(pass == Pass::rows ? plan.rowGroups() : plan.columnGroups(), resident);
      return rounds * (std::hypot(alone, busy) + others * busy * costs.otherWorkers) / residues();
    }

    // A unit runs its groups in sets of g, each taking sqrt(alone^2 + (g busy)^2 + (g memory)^2): the three overlap,
    // but not fully. A last set of fewer groups costs between its share of a full set and its own time.
    const auto setMicros = [&](u32 groups) {
      return groups == 0 ? 0 : std::hypot(alone, groups * busy, groups * memory);
    };
    // A batch is filled up to whole packs, and the spare lanes cost as much as the others.
    const u32 packs = plan.batch == 0 ? 1 : PRODUCTS_PER_ROUND * fit.storedLanes() / ours.pack;
    const u32 perUnit = divideUp(plan.launchGroups(pass) * packs, hardware.units);
    const u32 room = std::max(1U, ours.groupsPerUnit), together = std::min(perUnit, room), rest = perUnit % together;
    const double fullSets = setMicros(together) * (perUnit - rest) / together;
    const double unevenness = pass == Pass::rows && fit.ringsApart ? 0 : costs.lastSetShare;
    const double lastSet = std::lerp(setMicros(together) * rest / together, setMicros(rest), unevenness);
    const bool small = pass == Pass::columns && plan.arithmetic->hasFiniteRing() && ours.threads <= THREADS_PER_ISSUE &&
                       plan.batch == 0;
    return (fullSets + lastSet) * radeonWaits(ours) * (room == 1 ? costs.singleGroup : 1) *
           (small ? costs.smallFiniteColumns : 1) / residues();
  }

  // Both of the launches that one middle stage takes.
  [[nodiscard]] double middleMicros(u32 radix) const {
    double work = 0;
    for (const Ring ring : plan.arithmetic->rings) { work += butterflyWork(ring, radix, radix) / 2; }
    const double valuesPerUnit = static_cast<double>(plan.storedValues()) / hardware.units;
    return 2 * (costs.launchMicros + valuesPerUnit * std::max(work, memoryWork()) * costs.microsPerWork);
  }
};

}  // namespace

double estimatePassMicros(const Fitted& fit, Pass pass, const Costs& costs) {
  return Model{fit, costs}.passMicros(pass);
}

double estimateMicros(const Fitted& fit, const Costs& costs) {
  const Model model{fit, costs};
  double micros = model.passMicros(Pass::columns) + model.passMicros(Pass::rows);
  micros += fit.launch == Launch::resident
                ? costs.meetingMicrosPerGroup * fit.residentGroups() / fit.sharers()
                : (fit.joinsPasses() || fit.dependent ? 1 : 2) * costs.launchMicros / model.residues();
  for (const u32 radix : fit.shape.middle.radices) { micros += model.middleMicros(radix); }
  return micros;
}

}  // namespace gpuowl::plan
