#include "gpu/convolution.h"

#include <fmt/format.h>
#include <kernels/poly/job.h>

#include "device/compile_pool.h"
#include "gpu/abi/programs.h"

namespace gpuowl::gpu {

namespace {

constexpr u64 PART_ALIGNMENT = 4096;
constexpr u32 LONGEST = 1 << 14;
constexpr u32 USUAL_LOCAL_BYTES = 64 << 10;  // several such groups share a large unit, and hide each other's loads
constexpr u32 USUAL_THREADS = 256;
constexpr u32 REGISTERS = 128;

// So that a display can draw between them, a convolution's launches each take about the time of 16 multiplications.
// Each still gives every unit 32 work-groups or more.
constexpr u32 MULTIPLICATIONS_PER_LAUNCH = 16;
constexpr u32 LEAST_GROUPS_PER_UNIT = 32;

u32 bytesPerLane(u32 length, Ring ring) { return 2 * length * elemBytes(ring); }

u32 slotsInLargestBuffer(const Plan& plan, const Hardware& hardware) {
  return static_cast<u32>(std::min<u64>(hardware.maxBufferBytes / slotBytes(plan), u64{2} * LONGEST));
}

// Two lanes fill a sector of device memory.
u32 localBytesFor(const Fitted& plan, u32 length) {
  const u32 lane = bytesPerLane(length, plan.shape.arithmetic->largestRing()), most = plan.hardware.localBytes;
  return std::max(std::min(USUAL_LOCAL_BYTES, most / 1024 * 1024), 2 * lane <= most ? 2 * lane : lane);
}

DeviceSlots onDevice(Slots slots) { return {slots.base, slots.start, slots.period, slots.count}; }

// Of the stage that cuts blocks of `span` values. A factor of 3 goes first, which leaves powers of 2 for all strides.
u32 radixOfSpan(u32 span, u32 maxRadix) {
  const u32 rest = span / maxRadix;
  return rest % 3 == 0 ? 3 : rest == 16 ? 4 : std::min(rest, maxRadix);
}

void setStages(Convolution& job, u32 maxRadix) {
  for (u32 span = job.length; span > maxRadix; span /= radixOfSpan(span, maxRadix)) {
    job.radices |= radixOfSpan(span, maxRadix) << 4 * job.stages++;
  }
}

// Each stage has its own, so that adjacent threads read adjacent ones.
std::string twiddleTable(const RingValues& values, Ring ring, u32 longest, u32 maxRadix) {
  std::string table;
  for (u32 span = 2 * maxRadix; span <= longest; span = convolutionLength(span + 1)) {
    table.resize(u64{TWIDDLES_OF_SPAN(span)} * elemBytes(ring));
    const u32 radix = radixOfSpan(span, maxRadix);
    for (u64 leg = 1; leg < radix; ++leg) {
      for (u32 offset = 0; offset < span / radix; ++offset) { values.appendRoot(table, leg * offset, span); }
    }
  }
  return table;
}

}  // namespace

u64 slotBytes(const Plan& plan) { return divideUp(plan.registerBytes(), PART_ALIGNMENT) * PART_ALIGNMENT; }

u32 longestConvolution(const Plan& plan, const Hardware& hardware) {
  const u32 byLocalMemory = hardware.localBytes / bytesPerLane(1, plan.arithmetic->largestRing());
  const u32 byBuffers =
      MOST_BUFFERS * slotsInLargestBuffer(plan, hardware) / 3 * 2;  // a polynomial takes up to a third
  u32 longest = 0;
  for (u32 next = convolutionLength(1); next <= std::min({byLocalMemory, byBuffers, LONGEST});) {
    longest = next;
    next = convolutionLength(next + 1);
  }
  return longest;
}

Convolver::Convolver(const device::Compiler& compiler, device::Queue& planQueue, const Fitted& plan,
                     device::Buffer rootTable, u32 slotCount)
    : queue(planQueue),
      roots(std::move(rootTable)),
      pairs(plan.shape.storedValues() / 2),
      bytesPerSlot(slotBytes(plan.shape)),
      units(plan.hardware.units),
      maxRadix(plan.shape.arithmetic->hasFiniteRing() ? 4 : 8),
      slotsPerBuffer(slotsInLargestBuffer(plan.shape, plan.hardware)) {
  for (u32 first = 0; first < slotCount; first += slotsPerBuffer) {
    const u32 count = std::min(slotsPerBuffer, slotCount - first);
    const device::Buffer& buffer = buffers.emplace_back(queue.allocate(count * bytesPerSlot));
    for (u32 i = 0; i < count; ++i) { slots.push_back(buffer.part(i * bytesPerSlot, bytesPerSlot)); }
  }

  const u32 longest = std::min(convolutionLength(slotCount), longestConvolution(plan.shape, plan.hardware));
  localBytes = localBytesFor(plan, longest);
  const u32 wanted = localBytes > plan.hardware.localBytesPerUnit / 2 && localBytes > USUAL_LOCAL_BYTES ? 2 : 1;
  const u32 threads = std::min(wanted * USUAL_THREADS, std::bit_floor(plan.hardware.maxThreads));
  device::ProgramText text = ringProgramText(plan, "convolve", "poly/convolve.cl", threads, {2, 3, 4, maxRadix},
                                             fmt::format("#define BUFFERS {}\n", buffers.size()), localBytes);
  if (plan.hardware.hasPtx()) { text.maxRegisters = REGISTERS; }
  buffers.resize(MOST_BUFFERS);
  // Taking a sum needs one more program, which serves every exponent.
  if (!plan.listsPasses()) {
    const device::ProgramText invert = programText(plan, plan.shape.maxExponent(), Program::invert);
    device::compileAhead(compiler, std::array{text, invert});
    std::ignore = compiler.build(invert);
  }

  for (const Ring ring : plan.shape.arithmetic->rings) {
    std::unique_ptr<RingValues> values = ringValues(plan.shape, ring);
    const std::string twiddles = twiddleTable(*values, ring, std::max(longest, 2 * maxRadix), maxRadix);
    kernels.push_back({ring, std::move(values),
                       compiler.kernel(text, fmt::format("{}_convolve", nameOf(ring)), threads),
                       queue.upload(twiddles)});
  }
}

void Convolver::convolve(Slots sums, Slots a, Slots b, u32 first) {
  Convolution job{};
  job.sums = onDevice(sums);
  job.a = onDevice(a);
  job.b = onDevice(b);
  job.first = first;
  job.length = convolutionLength(lengthNeeded(sums, a, b, first));
  job.slotsPerBuffer = slotsPerBuffer;
  job.slotBytes = static_cast<i64>(bytesPerSlot);
  setStages(job, maxRadix);

  for (const auto& [ring, values, kernel, twiddles] : kernels) {
    const u32 lanes = std::bit_floor(std::min(localBytes / bytesPerLane(job.length, ring), kernel->threads));
    job.pairBits = std::countr_zero(lanes);
    const std::string inverseLength = values->reciprocal(job.length);
    const u64 groups = divideUp(pairs, lanes);
    const u64 step =
        units * std::max<u64>(groups * MULTIPLICATIONS_PER_LAUNCH / job.length / units, LEAST_GROUPS_PER_UNIT);
    for (job.firstGroup = 0; job.firstGroup < groups; job.firstGroup += step) {
      const u64 count = std::min(step, groups - job.firstGroup);
      queue.launch(*kernel, count,
                   {buffers[0], buffers[1], buffers[2], buffers[3], buffers[4], buffers[5], buffers[6], buffers[7],
                    roots, twiddles, job, inverseLength},
                   static_cast<u32>(divideUp(count * job.length, groups)));
    }
  }
}

}  // namespace gpuowl::gpu
