#include "gpu/passes.h"

#include <algorithm>
#include <array>

#include "gpu/abi/tables.h"

namespace gpuowl::gpu {

namespace {

// Squarings without an addend are PRP's or P-1's, which have checks of their own, so their round-off is only sampled.
constexpr u64 UNWATCHED_PER_SAMPLE = 255;
constexpr u32 NO_CARRY = 0x80000000;

cl::Buffer upload(const device::Device& device, std::string bytes) {
  return {device.context(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes.size(), bytes.data()};
}

void setArgument(cl::Kernel& kernel, u32 index, const auto& value) { kernel.setArg(index, value); }
void setArgument(cl::Kernel& kernel, u32 index, const std::string& bytes) {
  kernel.setArg(index, bytes.size(), bytes.data());
}

template <typename... Args>
cl::Kernel& withArguments(cl::Kernel& kernel, const Args&... args) {
  u32 index = 0;
  (setArgument(kernel, index++, args), ...);
  return kernel;
}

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
  const cl::Context& context = gpu.device().context();
  roots = upload(gpu.device(), rootTable(plan));
  places = upload(gpu.device(), placeTable(plan, exponent));
  carries = cl::Buffer(context, CL_MEM_READ_WRITE, carryBytes(plan));
  status = cl::Buffer(context, CL_MEM_READ_WRITE, sizeof(Status));
  wordBuffer = cl::Buffer(context, CL_MEM_READ_WRITE, plan.words() * plan.arithmetic->wordBytes);
  clearCarries();
}

void Passes::clearCarries() {
  queue->enqueueFillBuffer(carries, NO_CARRY, 0, carryBytes(plan));
  queue->enqueueFillBuffer(status, u32{0}, 0, sizeof(Status));
  arrivals = 0;
}

cl::Kernel& Passes::kernel(Program program, const char* name) {
  cl::Kernel& made = kernels[{program, name}];
  if (made() == nullptr) { made = cl::Kernel(compiler.build(programText(plan, exponent, program, hardware)), name); }
  return made;
}

template <typename... Args>
cl::Kernel& Passes::columnKernel(Program program, const char* name, const cl::Buffer& x, const Args&... args) {
  return withArguments(kernel(program, name), x, roots, places, carries, status, layout, args...);
}

void Passes::middlePass(u32 stage, const char* name, const cl::Buffer& to, const cl::Buffer& from) {
  const u32 threads = std::min(MIDDLE_THREADS, hardware.maxThreads);
  const Program program = stage == 0 ? Program::firstMiddle : Program::secondMiddle;
  queue.launch(withArguments(kernel(program, name), to, from, roots),
               divideUp(plan.storedValues() / plan.middle.radices[stage], threads), threads);
}

void Passes::rowPass(Program job, const cl::Buffer& to, const cl::Buffer& from, const cl::Buffer& y,
                     const cl::Buffer& z) {
  const u32 stages = plan.middle.stages();
  for (u32 stage = 0; stage < stages; ++stage) { middlePass(stage, "middleIn", to, stage == 0 ? from : to); }
  queue.launch(withArguments(kernel(job, "rows"), to, stages == 0 ? from : to, roots, y, z), plan.rowGroups(),
               knob(Knob::rowThreads));
  for (u32 stage = stages; stage-- > 0 && job != Program::prepare;) { middlePass(stage, "middleOut", to, to); }
}

void Passes::linearPass(const cl::Buffer& to, const cl::Buffer& x, const cl::Buffer& y, int sign) {
  const u32 threads = knob(Knob::columnThreads);
  queue.launch(withArguments(kernel(Program::words, "linear"), to, x, y, sign), divideUp(plan.storedValues(), threads),
               threads);
}

void Passes::columnPass(Program program, const cl::Buffer& x, Step step) {
  const u32 groups = plan.columnGroups(), threads = knob(Knob::columnThreads);
  if (fused) {
    queue.launch(columnKernel(program, "columns", x, deviceStep(step)), plan.turns(Pass::columns), threads);
  } else {
    queue.launch(columnKernel(Program::words, "toWords", x, wordBuffer, 1, deviceStep(step)), groups, threads);
    queue.launch(columnKernel(Program::words, "fromWords", x, wordBuffer, 1), groups, threads);
  }
}

void Passes::joinedPasses(Program program, const cl::Buffer& x, std::span<const Step> steps) {
  std::array<DeviceStep, SQUARINGS_PER_LAUNCH> list;
  std::ranges::transform(steps, list.begin(), [&](Step step) { return deviceStep(step); });
  const auto count = static_cast<u32>(steps.size());
  const u32 threads = knob(Knob::columnThreads);
  if (knob(Knob::resident) != 0) {
    const u32 groups = residentGroups(plan, hardware);
    queue.launch(columnKernel(program, "squarings", x, arrivals, list, count), groups, threads, 2 * count);
    arrivals += (2 * count - 1) * groups;
  } else {
    const u32 groups = count * (plan.turns(Pass::rows) + plan.turns(Pass::columns));
    queue.launch(columnKernel(program, "squarings", x, arrivals, list), groups, threads, 2 * count);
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

void Passes::square(const cl::Buffer& x, std::span<const Step> steps) {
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

void Passes::prepare(const cl::Buffer& to, const cl::Buffer& y) { rowPass(Program::prepare, to, y); }

void Passes::multiply(const cl::Buffer& x, const cl::Buffer& y, const cl::Buffer& minus) {
  rowPass(Program::multiply, x, x, y, minus);
  columnPass(Program::watchedColumns, x);
}

void Passes::add(const cl::Buffer& x, const cl::Buffer& y, int sign) {
  linearPass(x, x, y, sign);
  columnPass(Program::watchedColumns, x);
}

void Passes::toWords(const cl::Buffer& x, const cl::Buffer& scratch) {
  linearPass(scratch, x, x, 0);
  queue.launch(columnKernel(Program::words, "toWords", scratch, wordBuffer, 0, DeviceStep{}), plan.columnGroups(),
               knob(Knob::columnThreads));
}

void Passes::fromWords(const cl::Buffer& x) {
  queue.launch(columnKernel(Program::words, "fromWords", x, wordBuffer, 0), plan.columnGroups(),
               knob(Knob::columnThreads));
}

Health Passes::takeHealth() {
  Status seen;
  queue.drain();
  queue->enqueueReadBuffer(status, CL_TRUE, 0, sizeof seen, &seen);
  queue->enqueueFillBuffer(status, u32{0}, 0, sizeof seen.roundOff);
  if (seen.stalled != 0) {
    fused = false;
    clearCarries();
  }
  return {seen.roundOff <= 0.5 ? seen.roundOff : 0.5, seen.stalled != 0};  // NaN too
}

}  // namespace gpuowl::gpu
