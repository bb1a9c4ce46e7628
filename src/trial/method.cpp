#include "trial/method.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "trial/sieve.h"

namespace gpuowl::trial {

namespace {

constexpr u32 HOST_SEGMENT_BITS = 1 << 16;

// Two work-groups share a unit, so that one computes while the other sieves.
constexpr u32 GROUPS_PER_UNIT = 2;
constexpr u32 LARGE_THREADS = 512, SMALL_THREADS = 64;
constexpr u32 SMALL_SEGMENT_BYTES = 16 << 10;
constexpr u32 OTHER_LOCAL_BYTES = 128;
constexpr double FEWEST_FOR_LARGE_GROUP = 32 * LARGE_THREADS;  // candidates in a class: a word for each thread

// A prime r costs every segment the same, and spares it a share of 1 / r of its tests. They break even about here.
constexpr u32 SIEVE_LIMIT_PER_CANDIDATE = 6;
constexpr u32 LEAST_SIEVE_LIMIT = 128;

// In a class, for each work-group that runs at once. All classes then take a card a second or more.
constexpr double FEWEST_LONG_CANDIDATES = 600'000;

// Where FP64 is this much slower than on a card made for it, integers win.
constexpr double MOST_FP64_SLOWNESS = 1.5;
// Below this, 2^p mod q is too regular for the near misses to be counted on.
constexpr u64 FIRST_BARRETT_EXPONENT = 1000;

u32 sieveLimitFor(const Range& range, u32 segmentBits) {
  const auto candidates = static_cast<u32>(std::min<double>(segmentBits, candidatesPerClass(range)));
  return std::clamp(std::bit_floor(SIEVE_LIMIT_PER_CANDIDATE * candidates), LEAST_SIEVE_LIMIT, MAX_SIEVE_LIMIT);
}

Method deviceMethod(const Range& range, KernelKind arithmetic, const plan::Hardware& hardware, Fallback fallback) {
  const bool plain = fallback == Fallback::plain;
  const bool small = plain || hardware.cpu || candidatesPerClass(range) < FEWEST_FOR_LARGE_GROUP;
  const u32 shareOfUnit = hardware.localBytesPerUnit / GROUPS_PER_UNIT - hardware.localReserveBytes;
  const u32 localBytes = std::min(hardware.localBytes, small ? SMALL_SEGMENT_BYTES : shareOfUnit);
  const u32 segmentBits = (localBytes - OTHER_LOCAL_BYTES) / 128 * 128 * 8;
  return {.range = range,
          .arithmetic = arithmetic,
          .plain = plain,
          .ptx = hardware.hasPtx() && !plain,
          .threads = std::min(hardware.maxThreads, small ? SMALL_THREADS : LARGE_THREADS),
          .segmentBits = segmentBits,
          .groupsAtOnce = hardware.units * GROUPS_PER_UNIT,
          .sieveLimit = sieveLimitFor(range, segmentBits),
          .isLong = candidatesPerClass(range) >= FEWEST_LONG_CANDIDATES * hardware.units * GROUPS_PER_UNIT};
}

// The level from which doubles take over; the range's end for never. A lower start means more squarings for some
// exponents, so a wide range leaves its first half percent to the integers.
u32 firstBarrettBits(const Range& range, const plan::Hardware& hardware, Fallback fallback) {
  const bool pays = fallback == Fallback::none && hardware.fp64 && hardware.fp64Slowness <= MOST_FP64_SLOWNESS &&
                    !hardware.cpu;  // which is slow with subnormal numbers
  if (!pays || range.modulus.exponent < FIRST_BARRETT_EXPONENT) { return range.highBits; }
  const u32 least = range.highBits <= MOST_MIXED_BITS ? LEAST_MIXED_BITS : 2 * BARRETT_SPLIT(range.highBits) + 6;
  return std::clamp(std::max(least, range.highBits - 8), range.lowBits, range.highBits);
}

}  // namespace

std::string Method::name() const {
  if (arithmetic == KernelKind::gmp) { return "gmp"; }
  if (arithmetic == KernelKind::barrett) { return fmt::format("barrett{}_fp64", range.highBits); }
  return fmt::format("montgomery{}{}", range.highBits, plain ? "_plain" : "");
}

Method hostMethod(const Range& range) {
  return {.range = range, .segmentBits = HOST_SEGMENT_BITS, .sieveLimit = sieveLimitFor(range, HOST_SEGMENT_BITS)};
}

std::vector<Method> deviceMethods(const Range& range, const plan::Hardware& hardware, Fallback fallback) {
  const auto [modulus, low, high] = range;
  const u32 barrett = firstBarrettBits(range, hardware, fallback);
  std::vector<Method> methods;
  if (low < barrett) {
    // The kernels' sieve would strike out a candidate that is one of its primes, so they begin above those.
    Method integers = deviceMethod({modulus, low, barrett}, KernelKind::montgomery, hardware, fallback);
    const u32 device = std::clamp<u32>(std::bit_width(integers.sieveLimit), low, barrett);
    if (low < device && (2 * modulus.exponent >> device) == 0) {
      methods.push_back(hostMethod({modulus, low, device}));
    }
    integers.range.lowBits = device;
    methods.push_back(integers);
  }
  if (barrett < high) {
    methods.push_back(deviceMethod({modulus, barrett, high}, KernelKind::barrett, hardware, fallback));
  }
  return methods;
}

}  // namespace gpuowl::trial
