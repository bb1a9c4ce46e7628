#include "plan/padding.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <tuple>

namespace gpuowl::plan {

namespace {

constexpr u32 BANK_BYTES = 128;  // all banks together, on NVIDIA and on AMD
constexpr u32 MAX_OUTER = 7;
constexpr u32 SAMPLE_THREADS = 256;

struct Access {
  u32 lane;
  u32 position;
};

// Odd strides need no padding.
u32 innerPadding(const Line& line) { return 1 - line.radices.back() % 2; }

// Where the first threads of a stage find their first value, as the kernels number them.
std::vector<Access> accesses(const Plan& plan, Pass pass, u32 stage) {
  const bool rows = pass == Pass::rows;
  const Line& line = plan.line(pass);
  const u32 columns = plan.columns(), lanes = rows ? 2 : columns, stride = line.stride(stage);
  const bool first = stage == 0, last = stage + 1 == line.stages();
  const u32 items = line.length() / line.radices[stage] * ((rows ? last : first) ? 1 : lanes);
  std::vector<Access> all;
  for (u32 item = 0; item < std::min(items, SAMPLE_THREADS); ++item) {
    if (first) {
      all.push_back(rows ? Access{item / columns % 2, item / (2 * columns) * columns + item % columns}
                         : Access{0, item});
    } else if (!last) {
      all.push_back({item / stride % lanes, item / (lanes * stride) * line.radices[stage] * stride + item % stride});
    } else if (rows) {
      all.push_back({0, item * line.radices[stage]});
    } else {
      const u32 k = item / (2 * columns), partner = k == 0 ? line.lastBlocks() / 2 : line.lastBlocks() - k;
      const u32 frequency = item / columns % 2 == 0 ? k : partner;
      u32 position = 0;
      for (u32 s = 0; s < stage; ++s) { position += frequency / line.blocks(s) % line.radices[s] * line.stride(s); }
      all.push_back({item % columns, position});
    }
  }
  return all;
}

// The mean number of turns that a bank-wide access takes.
double turns(const std::vector<Access>& all, const Line& line, Padding padding, u32 banks) {
  u32 total = 0, groups = 0;
  const u32 laneSlots = padding.laneSlots(line);
  for (size_t start = 0; start < all.size(); start += banks, ++groups) {
    std::array<u32, BANK_BYTES / 8> hits{};
    for (size_t i = start; i < std::min(all.size(), start + banks); ++i) {
      ++hits[(all[i].lane * laneSlots + padding.slot(line, all[i].position)) % banks];
    }
    total += std::ranges::max(hits);
  }
  return static_cast<double>(total) / groups;
}

Padding findPadding(const Plan& plan, Pass pass, Ring ring) {
  const Line& line = plan.line(pass);
  const u32 banks = BANK_BYTES / elemBytes(ring);
  std::vector<std::vector<Access>> stages;
  for (u32 s = 0; s < line.stages(); ++s) { stages.push_back(accesses(plan, pass, s)); }

  Padding best;
  double bestCost = 1e9;
  for (u32 inner = 0; inner <= innerPadding(line); ++inner) {
    for (u32 outer = 0; outer <= MAX_OUTER; ++outer) {
      for (u32 lane = 0; lane < banks; ++lane) {
        const Padding padding{inner, outer, lane};
        double cost = 0;
        for (u32 s = 0; s < line.stages(); ++s) {  // an inner stage visits local memory twice as often
          cost += turns(stages[s], line, padding, banks) * (s == 0 || s + 1 == line.stages() ? 1 : 2);
        }
        if (cost < bestCost) {
          bestCost = cost;
          best = padding;
        }
      }
    }
  }
  return best;
}

u32 bytesWith(const Plan& plan, Pass pass, const auto& paddingOf) {
  constexpr u32 PLACE_BYTES = 32, OTHER_BYTES = 32;  // at most
  const bool rows = pass == Pass::rows;
  const Line& line = plan.line(pass);
  u32 total = rows ? 0 : 2 * plan.columns() * PLACE_BYTES + OTHER_BYTES;
  for (Ring ring : plan.arithmetic->rings) {
    const u32 roots = (isFinite(ring) ? 2 : 1) * (line.innerRoots() + (rows ? plan.rowParts() : 0)) + 1;
    const u32 bytes = ((rows ? 2 : plan.columns()) * paddingOf(ring).laneSlots(line) + roots) * elemBytes(ring);
    total = rows ? std::max(total, bytes) : total + bytes;
  }
  return total;
}

}  // namespace

// The search for plans and the text of each program ask again and again.
Padding bestPadding(const Plan& plan, Pass pass, Ring ring) {
  static std::mutex mutex;
  static std::map<std::tuple<std::vector<u32>, u32, Pass, Ring>, Padding> known;
  const std::scoped_lock lock(mutex);
  const auto [entry, isNew] = known.try_emplace({plan.line(pass).radices, plan.columns(), pass, ring});
  if (isNew) { entry->second = findPadding(plan, pass, ring); }
  return entry->second;
}

u32 localBytes(const Plan& plan, Pass pass) {
  const u32 inner = innerPadding(plan.line(pass));
  return bytesWith(plan, pass, [&](Ring ring) { return Padding{inner, MAX_OUTER, BANK_BYTES / elemBytes(ring) - 1}; });
}

bool fitsLocalMemory(const Plan& plan, Pass pass, u32 bytes) {
  const u32 most = localBytes(plan, pass);
  if (most <= bytes || most > bytes + bytes / 128) { return most <= bytes; }
  return bytesWith(plan, pass, [&](Ring ring) { return bestPadding(plan, pass, ring); }) <= bytes;
}

}  // namespace gpuowl::plan
