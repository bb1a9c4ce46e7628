#include "plan/tables.h"

#include <cassert>
#include <utility>

#include "plan/ring_values.h"

namespace {

constexpr u64 ALIGNMENT = 128;
constexpr u32 LAST_ROW_ROOTS = 3;  // those of legs 1, 2 and 4

u64 aligned(u64 bytes, u64 to) { return (bytes + to - 1) / to * to; }

void appendInnerRoots(std::string& out, const RingValues& ring, const Line& line) {
  for (u32 s = 1; s + 1 < line.stages(); ++s) {
    for (u64 leg = 0; leg < line.radices[s]; ++leg) {
      for (u32 block = 0; block < line.blocks(s); ++block) {
        ring.appendRoot(out, leg * line.frequency(s, block), line.blocks(s + 1), false);
      }
    }
  }
}

// The frequency of a block of a row pair, when middle stage `stage` begins.
u64 rowFrequency(const Plan& plan, u32 stage, u32 index) {
  const u32 pair = index / plan.middle.blocks(stage), block = index % plan.middle.blocks(stage);
  return pair % plan.blockPairs() + pair / plan.blockPairs() * plan.column.lastBlocks() +
         u64{plan.column.length()} * plan.middle.frequency(stage, block);
}

void appendColumnRoots(std::string& out, const RingValues& ring, const Plan& plan) {
  appendInnerRoots(out, ring, plan.column);
  const u32 radix = plan.column.radices.back();
  for (u64 leg = 0; leg < radix; ++leg) {
    for (u32 k = 0; k < plan.blockPairs(); ++k) { ring.appendRoot(out, leg * k, plan.column.length(), true); }
  }
}

void appendMiddleRoots(std::string& out, const RingValues& ring, const Plan& plan) {
  for (u32 s = 0; s < plan.middle.stages(); ++s) {
    for (u32 index = 0; index < plan.rowPairs() * plan.middle.blocks(s); ++index) {
      for (u32 leg = 0; leg < plan.middle.radices[s]; ++leg) {
        ring.appendRoot(out, leg * rowFrequency(plan, s, index), u64{plan.column.length()} * plan.middle.blocks(s + 1),
                        false);
      }
    }
  }
}

void appendRowRoots(std::string& out, const RingValues& ring, const Line& row) {
  appendInnerRoots(out, ring, row);
  for (u32 bit = 0; bit < LAST_ROW_ROOTS; ++bit) {
    for (u32 block = 0; block < row.lastBlocks(); ++block) {
      ring.appendRoot(out, row.frequency(row.stages() - 1, block) << bit, row.length(), false);
    }
  }
}

void appendRowParts(std::string& out, const RingValues& ring, const Plan& plan) {
  const Line& row = plan.row;
  const u64 n = plan.words() / 2;
  for (u32 index = 0; index < plan.rowGroups(); ++index) {
    const u64 k = rowFrequency(plan, plan.middle.stages(), index);
    for (u32 leg = 0; leg < row.radices[0]; ++leg) { ring.appendRoot(out, k * row.stride(0) * leg, n, false); }
    for (u32 s = 1; s + 1 < row.stages(); ++s) {
      for (u32 leg = 0; leg < row.radices[s]; ++leg) { ring.appendPart(out, k * row.stride(s) * leg, n); }
    }
    for (u32 bit = 0; bit < LAST_ROW_ROOTS; ++bit) { ring.appendPart(out, k << bit, n); }
  }
}

u64 placeAlignment(const Plan& plan) { return plan.arithmetic->has(Ring::f64) ? 16 : 8; }

// Of `count` words that are `step` apart.
std::string places(const Plan& plan, u64 exponent, u64 count, u64 step, bool scaled) {
  std::vector<std::unique_ptr<RingValues>> rings;
  for (Ring ring : plan.arithmetic->rings) { rings.push_back(ringValues(plan, ring)); }
  const u64 words = plan.words();
  std::string out;
  for (u64 word = 0; word < count * step; word += step) {
    const u64 phase = (words - exponent % words * word % words) % words;
    for (const auto& ring : rings) { ring->appendWeight(out, phase, scaled); }
    appendBytes(out, static_cast<u32>(((phase << 32) + words - 1) / words));
    out.resize(aligned(out.size(), placeAlignment(plan)));
  }
  return out;
}

}  // namespace

u64 middleRootsBefore(const Plan& plan, u32 stage) {
  u64 count = 0;
  for (u32 s = 0; s < stage; ++s) { count += u64{plan.rowPairs()} * plan.middle.blocks(s + 1); }
  return count;
}

std::vector<RootOffsets> rootOffsets(const Plan& plan) {
  std::vector<RootOffsets> offsets;
  u64 end = 0;
  for (Ring ring : plan.arithmetic->rings) {
    const auto next = [&](u64 roots) {
      return std::exchange(end, aligned(end + roots * elemBytes(ring) * (isFinite(ring) ? 2 : 1), ALIGNMENT));
    };
    offsets.push_back({next(plan.column.innerRoots() + plan.rowPairs()),
                       next(middleRootsBefore(plan, plan.middle.stages())),
                       next(plan.row.innerRoots() + LAST_ROW_ROOTS * plan.row.lastBlocks()),
                       next(u64{plan.rowGroups()} * plan.rowParts())});
  }
  return offsets;
}

std::string rootTable(const Plan& plan) {
  std::string out;
  const auto moveTo = [&](u64 offset) {
    assert(aligned(out.size(), ALIGNMENT) == offset);
    out.resize(offset);
  };
  const auto offsets = rootOffsets(plan);
  for (size_t i = 0; i < offsets.size(); ++i) {
    const auto ring = ringValues(plan, plan.arithmetic->rings[i]);
    moveTo(offsets[i].column);
    appendColumnRoots(out, *ring, plan);
    moveTo(offsets[i].middle);
    appendMiddleRoots(out, *ring, plan);
    moveTo(offsets[i].row);
    appendRowRoots(out, *ring, plan.row);
    moveTo(offsets[i].rowParts);
    appendRowParts(out, *ring, plan);
  }
  return out;
}

std::string placeTable(const Plan& plan, u64 exponent) {
  const u64 rowWords = plan.words() / plan.column.length();
  return places(plan, exponent, plan.column.stride(0), rowWords, true) + places(plan, exponent, rowWords, 1, false);
}

std::string layoutArgument(const Plan& plan, u64 exponent) {
  const u64 words = plan.words(), legs = plan.column.radices[0];
  std::string out = places(plan, exponent, legs, words / legs, false);
  appendBytes(out, static_cast<u32>((exponent % words << 32) / words));
  out.resize(aligned(out.size(), placeAlignment(plan)));
  return out;
}
