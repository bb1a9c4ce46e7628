#include "plan/like.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/errors.h"
#include "base/text.h"

namespace gpuowl::plan {

namespace {

// Local memory and cache are in KB, and memory in GB. Units, cache and memory are those of the card beside the row.
struct Row {
  std::string_view architecture, like;
  u32 units, waveWidth, threadsPerUnit, groupsPerUnit, registersPerUnit, local, localPerUnit, cache, memory;
  double fp64Slowness;
};

// From the vendors' programming guides. AMD's unit is what its driver counts: from gfx10 on, a pair of compute units.
// clang-format off
constexpr std::array ROWS{
    //                     units wave threads groups registers local unit  cache memory FP64
    Row{"sm_61",   "pascal",  20, 32, 2048, 32,  65536,  48,  96,  2048,  8, 13},      // GTX 1080
    Row{"sm_70",   "volta",   80, 32, 2048, 32,  65536,  96,  96,  6144, 16,  1},      // V100
    Row{"sm_75",   "turing",  46, 32, 1024, 16,  65536,  64,  64,  4096,  8, 13},      // RTX 2080
    Row{"sm_80",   "a100",   108, 32, 2048, 32,  65536, 163, 164, 40960, 40,  1},      // A100
    Row{"sm_86",   "ampere",  68, 32, 1536, 16,  65536,  99, 100,  5120, 10, 26},      // RTX 3080
    Row{"sm_89",   "ada",     60, 32, 1536, 24,  65536,  99, 100, 49152, 12, 26},      // RTX 4070 Ti
    Row{"sm_90",   "",       132, 32, 2048, 32,  65536, 227, 228, 51200, 80,  1},      // H100
    Row{"sm_120",  "",        84, 32, 1536, 24,  65536,  99, 100, 65536, 16, 26},      // RTX 5080
    Row{"gfx906",  "gcn",     60, 64, 2560, 16,  65536,  64,  64,  4096, 16,  1.6},    // Radeon VII
    Row{"gfx90a",  "",       104, 64, 2048, 16, 131072,  64,  64,  8192, 64,  1},      // MI210
    Row{"gfx90c",  "",         8, 64, 2560, 16,  65536,  64,  64,  1024,  2,  6.4},    // Vega 8
    Row{"gfx942",  "",       304, 64, 2048, 16, 131072,  64,  64, 32768, 192, 1},      // MI300X
    Row{"gfx950",  "",       256, 64, 2048, 16, 131072, 160, 160, 32768, 288, 1},      // MI350X
    Row{"gfx1030", "",        30, 32, 2048, 32, 131072,  64, 128,  4096, 16,  6.4},    // RX 6800
    Row{"gfx1100", "",        48, 32, 2048, 32, 196608,  64, 128,  6144, 24, 13},      // RX 7900 XTX
    Row{"gfx1102", "",        16, 32, 2048, 32, 131072,  64, 128,  2048,  8, 13},      // RX 7600
    Row{"gfx1151", "",        20, 32, 2048, 32, 196608,  64, 128,  2048, 32, 13},      // Radeon 8060S
    Row{"gfx1152", "",         4, 32, 2048, 32, 131072,  64, 128,  1024,  8, 13},      // Radeon 860M
    Row{"gfx1201", "",        32, 32, 2048, 32, 196608,  64, 128,  8192, 16, 13},      // RX 9070 XT
};
// clang-format on

Vendor vendorOf(std::string_view architecture) {
  return architecture.starts_with("sm_")   ? Vendor::nvidia
         : architecture.starts_with("gfx") ? Vendor::amd
                                           : Vendor::other;
}

Family familyOf(const Row& row) {
  const Vendor vendor = vendorOf(row.architecture);
  const u32 tier = tierOf(row.architecture);
  const u64 memoryBytes = u64{row.memory} << 30;
  return {row.architecture,
          row.like,
          {.vendor = vendor,
           .tier = tier,
           .dependentLaunches = vendor == Vendor::nvidia && tier >= 90,
           .cachePerDie = row.architecture == "gfx942" || row.architecture == "gfx950",
           .units = row.units,
           .waveWidth = row.waveWidth,
           .maxThreads = 1024,
           .threadsPerUnit = row.threadsPerUnit,
           .groupsPerUnit = row.groupsPerUnit,
           .registersPerUnit = row.registersPerUnit,
           .localBytes = row.local << 10,
           .localBytesPerUnit = row.localPerUnit << 10,
           .localReserveBytes = vendor == Vendor::nvidia && tier >= 80 ? 1024U : 0U,
           .cacheBytes = u64{row.cache} << 10,
           .memoryBytes = memoryBytes,
           .maxBufferBytes = memoryBytes / 4,
           .fp64Slowness = row.fp64Slowness,
           .fp64 = true}};
}

}  // namespace

std::span<const Family> families() {
  static const auto all = [] {
    std::array<Family, ROWS.size()> made;
    std::ranges::transform(ROWS, made.begin(), familyOf);
    return made;
  }();
  return all;
}

const Family* nearestFamily(std::string_view architecture) {
  const u32 tier = tierOf(architecture);
  const Family* nearest = nullptr;
  for (const Family& family : families()) {
    if (family.hardware.vendor != vendorOf(architecture)) { continue; }
    const bool firstOfTier = nearest == nullptr || nearest->hardware.tier < tier;
    const bool serves = family.hardware.tier == tier ? firstOfTier || family.architecture <= architecture
                                                     : nearest == nullptr || family.hardware.tier < tier;
    if (serves) { nearest = &family; }
  }
  return nearest;
}

const Family& familyLike(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Family& family : families()) {
    if (family.like.empty()) { continue; }
    if (family.like == lowerCase(name)) { return family; }
    names.push_back(family.like);
  }
  throw InputError(fmt::format("LIKE takes one of {}, not {}", fmt::join(names, ", "), excerpt(name)));
}

u32 tierOf(std::string_view architecture) {
  if (vendorOf(architecture) == Vendor::other) { return 0; }
  const std::string_view number = architecture.substr(3);
  // AMD's names end in two hexadecimal digits, for the model.
  const size_t digits = vendorOf(architecture) == Vendor::amd ? number.size() - 2 : number.size();
  return static_cast<u32>(toWhole(number.substr(0, digits)).value_or(0));
}

Hardware imitating(const Hardware& real, const Family& family) {
  Hardware seen = family.hardware;
  seen.tier = real.vendor == seen.vendor ? std::min(real.tier, seen.tier) : 0;
  seen.imitated = seen.tier != real.tier;
  seen.showsAddresses = real.showsAddresses;
  seen.units = real.units;
  seen.maxThreads = std::min(real.maxThreads, seen.maxThreads);
  seen.localBytes = std::min(real.localBytes, seen.localBytes);
  if (real.hasPtx()) {  // work-groups that wait for each other must really fit
    seen.threadsPerUnit = std::min(real.threadsPerUnit, seen.threadsPerUnit);
    seen.groupsPerUnit = std::min(real.groupsPerUnit, seen.groupsPerUnit);
    seen.localBytesPerUnit = std::min(real.localBytesPerUnit, seen.localBytesPerUnit);
  }
  seen.memoryBytes = real.memoryBytes;
  seen.maxBufferBytes = real.maxBufferBytes;
  seen.fp64Slowness = std::max(real.fp64Slowness, seen.fp64Slowness);
  seen.fp64 = real.fp64;
  seen.cpu = real.cpu;
  return seen;
}

}  // namespace gpuowl::plan
