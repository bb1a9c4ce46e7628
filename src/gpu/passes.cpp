#include "gpu/passes.h"

#include <algorithm>
#include <array>

#include "gpu/abi/tables.h"

namespace gpuowl::gpu {

namespace {

// Squarings without an addend are PRP's or P-1's, which have checks of their own, so their round-off is only sampled.
constexpr u64 UNWATCHED_PER_SAMPLE = 255;
constexpr u32 NO_CARRY = 0x80000000;

u64 carryBytes(const Plan& plan) { return u64{plan.columnGroups()} * (plan.column.length() + 2) * sizeof(i64); }

}  // namespace

Passes::Passes(const Gpu& gpu, const Plan& fittedPlan, u64 p, bool sampleRoundOff)
    : queue(gpu.device(), gpu.timeKernels),
      plan(fittedPlan),
      exponent(p),
      compiler(gpu.compiler),
      hardware(gpu.hardware),
      layout(layoutArgument(plan, exponent)),
      fused(knob(Knob::fused) != 0),
      samplesRoundOff(sampleRoundOff) {
  roots = queue.upload(rootTable(plan));
  places = queue.upload(placeTable(plan, exponent));
  carries = queue.allocate(carryBytes(plan));
  status = queue.allocate(sizeof(Status));
  wordBuffer = queue.allocate(plan.words() * plan.arithmetic->wordBytes);
  clearCarries();
}

void Passes::clearCarries() {
  queue.fill(carries, NO_CARRY);
  queue.fill(status, 0);
  arrivals = 0;
}

device::Kernel& Passes::kernel(Program program, const char* name, u32 threads) {
  auto& made = kernels[{program, name}];
  if (!made) { made = compiler.kernel(programText(plan, exponent, program, hardware), name, threads); }
  return *made;
}

template <typename... More>
void Passes::launchColumns(Program program, const char* name, u32 groups, u32 rounds, const Buffer& x,
                           const More&... more) {
  queue.launch(kernel(program, name, knob(Knob::columnThreads)), groups,
               {x, roots, places, carries, status, layout, more...}, rounds);
}

void Passes::middlePass(u32 stage, const char* name, const Buffer& to, const Buffer& from) {
  const u32 threads = std::min(MIDDLE_THREADS, hardware.maxThreads);
  const Program program = stage == 0 ? Program::firstMiddle : Program::secondMiddle;
  queue.launch(kernel(program, name, threads), divideUp(plan.storedValues() / plan.middle.radices[stage], threads),
               {to, from, roots});
}

void Passes::rowPass(Program job, const Buffer& to, const Buffer& from, const Buffer& y, const Buffer& z) {
  const u32 stages = plan.middle.stages();
  for (u32 stage = 0; stage < stages; ++stage) { middlePass(stage, "middleIn", to, stage == 0 ? from : to); }
  queue.launch(kernel(job, "rows", knob(Knob::rowThreads)), plan.rowGroups(),
               {to, stages == 0 ? from : to, roots, y, z});
  for (u32 stage = stages; stage-- > 0 && job != Program::prepare;) { middlePass(stage, "middleOut", to, to); }
}

void Passes::linearPass(const Buffer& to, const Buffer& x, const Buffer& y, int sign) {
  const u32 threads = knob(Knob::columnThreads);
  queue.launch(kernel(Program::words, "linear", threads), divideUp(plan.storedValues(), threads), {to, x, y, sign});
}

void Passes::columnPass(Program program, const Buffer& x, Step step) {
  if (fused) {
    launchColumns(program, "columns", plan.turns(Pass::columns), 1, x, deviceStep(step));
  } else {
    launchColumns(Program::words, "toWords", plan.columnGroups(), 1, x, wordBuffer, 1, deviceStep(step));
    launchColumns(Program::words, "fromWords", plan.columnGroups(), 1, x, wordBuffer, 1);
  }
}

void Passes::joinedPasses(Program program, const Buffer& x, std::span<const Step> steps) {
  std::array<DeviceStep, SQUARINGS_PER_LAUNCH> list;
  std::ranges::transform(steps, list.begin(), [&](Step step) { return deviceStep(step); });
  const auto count = static_cast<u32>(steps.size());
  if (knob(Knob::resident) != 0) {
    const u32 groups = residentGroups(plan, hardware);
    launchColumns(program, "squarings", groups, 2 * count, x, arrivals, list, count);
    arrivals += (2 * count - 1) * groups;
  } else {
    const u32 groups = count * (plan.turns(Pass::rows) + plan.turns(Pass::columns));
    launchColumns(program, "squarings", groups, 2 * count, x, arrivals, list);
    arrivals += groups;
  }
}

Passes::DeviceStep Passes::deviceStep(Step step) const {
  using Wide = __uint128_t;
  const u64 count = plan.words();
  const auto word = static_cast<u64>(Wide{step.shift} * count / exponent);
  const auto start = static_cast<u64>(divideUp(Wide{word} * exponent, count));
  return {step.addend * (i64{1} << (step.shift - start)), static_cast<u32>((word + plan.firstWordAt()) % count),
          step.factor};
}

void Passes::square(const Buffer& x, std::span<const Step> steps) {
  const bool joined = fused && joinsPasses(plan);
  while (!steps.empty()) {
    const bool sample = samplesRoundOff && unwatched >= UNWATCHED_PER_SAMPLE;
    const auto some = steps.first(joined && !sample ? std::min<size_t>(steps.size(), SQUARINGS_PER_LAUNCH) : 1);
    const bool adds = std::ranges::any_of(some, [](Step step) { return step.addend != 0; });
    const bool scales = std::ranges::any_of(some, [](Step step) { return step.factor != 1; });
    const bool watched = sample || adds || (scales && !joined);
    if (joined) {
      joinedPasses(watched ? Program::watchedJoined : scales ? Program::scaledJoined : Program::joined, x, some);
    } else {
      rowPass(Program::square, x, x);
      columnPass(watched ? Program::watchedColumns : Program::columns, x, some[0]);
    }
    unwatched = watched ? 0 : unwatched + some.size();
    steps = steps.subspan(some.size());
  }
}

void Passes::prepare(const Buffer& to, const Buffer& y) { rowPass(Program::prepare, to, y); }

void Passes::multiply(const Buffer& x, const Buffer& y, const Buffer& minus) {
  rowPass(Program::multiply, x, x, y, minus);
  columnPass(Program::watchedColumns, x);
}

void Passes::add(const Buffer& x, const Buffer& y, int sign) {
  linearPass(x, x, y, sign);
  columnPass(Program::watchedColumns, x);
}

void Passes::toWords(const Buffer& x, const Buffer& scratch) {
  linearPass(scratch, x, x, 0);
  launchColumns(Program::words, "toWords", plan.columnGroups(), 1, scratch, wordBuffer, 0, DeviceStep{});
}

void Passes::fromWords(const Buffer& x) {
  launchColumns(Program::words, "fromWords", plan.columnGroups(), 1, x, wordBuffer, 0);
}

Health Passes::takeHealth() {
  Status seen;
  queue.readNow(&seen, status);
  queue.fill({status, 0, sizeof seen.roundOff}, 0);
  if (seen.stalled != 0) {
    fused = false;
    clearCarries();
  }
  return {seen.roundOff <= 0.5 ? seen.roundOff : 0.5, seen.stalled != 0};  // NaN too
}

}  // namespace gpuowl::gpu
