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

struct GroupSize {
  u32 threads, localBytes;
};

// Most convolutions are short. Among several workers they take groups that fit beside the others', as a large group has
// to wait until a whole unit is free, and holds up every launch behind it.
constexpr GroupSize SMALL_GROUP{64, 16 << 10};
constexpr u32 LEAST_SMALL_LANES = 2;

u32 bytesPerLane(u32 length, Ring ring) { return 2 * length * elemBytes(ring); }

u32 slotsInLargestBuffer(const Plan& plan, const Hardware& hardware) {
  return static_cast<u32>(std::min<u64>(hardware.maxBufferBytes / slotBytes(plan), u64{2} * LONGEST));
}

// Two lanes fill a sector of device memory.
GroupSize groupSizeFor(const Fitted& plan, u32 length) {
  const u32 lane = bytesPerLane(length, plan.shape.arithmetic->largestRing()), most = plan.hardware.localBytes;
  const u32 bytes = std::max(std::min(USUAL_LOCAL_BYTES, most / 1024 * 1024), 2 * lane <= most ? 2 * lane : lane);
  const bool isAlone = bytes > plan.hardware.localBytesPerUnit / 2 && bytes > USUAL_LOCAL_BYTES;
  return {std::min((isAlone ? 2 : 1) * USUAL_THREADS, std::bit_floor(plan.hardware.maxThreads)), bytes};
}

device::ProgramText convolveText(const Fitted& plan, GroupSize size, u32 maxRadix, size_t buffers) {
  device::ProgramText text = ringProgramText(plan, "convolve", "poly/convolve.cl", size.threads, {2, 3, 4, maxRadix},
                                             fmt::format("#define BUFFERS {}\n", buffers), size.localBytes);
  if (plan.hardware.hasPtx()) { text.maxRegisters = REGISTERS; }
  return text;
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
  std::vector sizes{groupSizeFor(plan, longest)};
  const bool hasSmaller = sizes[0].threads >= SMALL_GROUP.threads && sizes[0].localBytes > SMALL_GROUP.localBytes;
  if (plan.hardware.workers > 1 && hasSmaller) { sizes.push_back(SMALL_GROUP); }
  std::vector<device::ProgramText> texts;
  for (const GroupSize size : sizes) { texts.push_back(convolveText(plan, size, maxRadix, buffers.size())); }
  buffers.resize(MOST_BUFFERS);
  // Taking a sum needs one more program, which serves every exponent.
  if (!plan.listsPasses()) { texts.push_back(programText(plan, plan.shape.maxExponent(), Program::invert)); }
  device::compileAhead(compiler, texts);
  std::ignore = compiler.build(texts.back());

  for (const Ring ring : plan.shape.arithmetic->rings) {
    RingKernels& ours = rings.emplace_back(RingKernels{ring, ringValues(plan.shape, ring)});
    ours.twiddles = queue.upload(twiddleTable(*ours.values, ring, std::max(longest, 2 * maxRadix), maxRadix));
    for (size_t i = 0; i < sizes.size(); ++i) {
      ours.kernels.push_back(
          {compiler.kernel(texts[i], fmt::format("{}_convolve", nameOf(ring)), sizes[i].threads), sizes[i].localBytes});
    }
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

  for (const auto& [ring, values, twiddles, kernels] : rings) {
    const u32 laneBytes = bytesPerLane(job.length, ring);
    const bool isShort = LEAST_SMALL_LANES * laneBytes <= SMALL_GROUP.localBytes;
    const auto& [kernel, localBytes] = isShort ? kernels.back() : kernels.front();
    const u32 lanes = std::bit_floor(std::min(localBytes / laneBytes, kernel->threads / 2));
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
