#include "gpu/abi/tables.h"

#include <cassert>
#include <functional>
#include <utility>

#include "gpu/abi/ring_values.h"

namespace gpuowl::gpu {

namespace {

constexpr u64 ALIGNMENT = 128;
constexpr u32 LAST_ROW_ROOTS = 3;  // the powers 1, 2 and 4

u64 aligned(u64 bytes, u64 to) { return divideUp(bytes, to) * to; }

// Writes one ring's tables.
struct Writer {
  std::string& out;
  const RingValues& values;

  void root(u64 k, u64 n, bool scaled = false) const {
    (values.*(scaled ? &RingValues::appendScaledRoot : &RingValues::appendRoot))(out, k, n);
  }
  void rowFactor(u64 k, u64 n) const { values.appendRowFactor(out, k, n); }
};

// Frequencies are counted in *halves* here, as a negacyclic plan's are k + 1/2.
u64 halvesOf(const Plan& plan, u64 k) { return 2 * k + (plan.negacyclic ? 1 : 0); }

// Of a line whose lowest frequency is so many halves.
void appendInnerRoots(const Writer& ring, const Line& line, u64 lowest) {
  for (u32 s = 1; s + 1 < line.stages(); ++s) {
    for (u64 power = 1; power <= line.powers(s); ++power) {
      for (u32 block = 0; block < line.blocks(s); ++block) {
        ring.root(power * (lowest + 2 * u64{line.frequency(s, block)}), 2 * u64{line.blocks(s + 1)});
      }
    }
  }
}

// The frequency that the columns give a row pair: an output of a block of their last stage. A twist takes its odd part.
u64 pairHalves(const Plan& plan, u32 pair) {
  const u64 period = 2 * u64{plan.column.length()}, block = pair % plan.blockPairs(), output = pair / plan.blockPairs();
  const u64 twiddled = halvesOf(plan, block + output / plan.odd() * plan.column.lastBlocks());
  const u64 odd = plan.twist() == 0 ? output % plan.odd() * period / plan.odd() : 0;
  return (twiddled * (plan.odd() == 1 ? 1 : period - plan.skew()) + odd) % period;
}

// The frequency of a block of a row pair, when middle stage `stage` begins.
u64 rowHalves(const Plan& plan, u32 stage, u32 index) {
  const u32 pair = index / plan.middle.blocks(stage), block = index % plan.middle.blocks(stage);
  return pairHalves(plan, pair) + 2 * u64{plan.column.length()} * plan.middle.frequency(stage, block);
}

u32 lastColumnPowers(const Plan& plan) { return plan.column.radices.back() / plan.odd() / 2; }

void appendLastColumnRoots(const Writer& ring, const Plan& plan) {
  for (u64 power = 1; power <= lastColumnPowers(plan); ++power) {
    for (u32 k = 0; k < plan.blockPairs(); ++k) {
      ring.root(power * halvesOf(plan, k), 2 * u64{plan.column.length()} / plan.odd());
    }
  }
}

void appendMiddleRoots(const Writer& ring, const Plan& plan) {
  for (u32 s = 0; s < plan.middle.stages(); ++s) {
    for (u32 index = 0; index < plan.rowPairs() * plan.middle.blocks(s); ++index) {
      for (u64 power = 1; power <= plan.middle.powers(s); ++power) {
        ring.root(power * rowHalves(plan, s, index), 2 * u64{plan.column.length()} * plan.middle.blocks(s + 1));
      }
    }
  }
}

void appendRowRoots(const Writer& ring, const Line& row) {
  appendInnerRoots(ring, row, 0);
  for (u32 bit = 0; bit < LAST_ROW_ROOTS; ++bit) {
    for (u32 block = 0; block < row.lastBlocks(); ++block) {
      ring.root(row.frequency(row.stages() - 1, block) << bit, row.length());
    }
  }
}

// The first-stage roots may be `scaled` by ROW_SCALE.
void appendRowFactors(const Writer& ring, const Plan& plan, u32 group, bool scaled) {
  const Line& row = plan.row;
  const u64 n = plan.words(), k = rowHalves(plan, plan.middle.stages(), group);
  for (u32 power = 1; power <= row.powers(0); ++power) { ring.root(k * row.stride(0) * power, n, scaled); }
  for (u32 s = 1; s + 1 < row.stages(); ++s) {
    for (u32 power = 1; power <= row.powers(s); ++power) { ring.rowFactor(k * row.stride(s) * power, n); }
  }
  for (u32 bit = 0; bit < LAST_ROW_ROOTS; ++bit) { ring.rowFactor(k << bit, n); }
  if (plan.twist() != 0) {
    const u64 output = group / plan.middle.length() / plan.blockPairs();
    ring.rowFactor(k + output * plan.twist() % plan.odd() * n / plan.odd(), n);
  }
}

// Its RowRoots of kernels/transform/row_roots.cl, where a work-group has no room to make them.
void appendBareRowRoots(const Writer& ring, const Plan& plan, u32 group) {
  const Line& row = plan.row;
  const u64 n = plan.words(), period = n / row.length(), k = rowHalves(plan, plan.middle.stages(), group);
  appendRowFactors(ring, plan, group, true);
  for (u32 s = 1; s + 1 < row.stages(); ++s) {
    for (u64 power = 1; power <= row.powers(s); ++power) {
      for (u32 block = 0; block < row.blocks(s); ++block) {
        ring.root((k + period * row.frequency(s, block)) * row.stride(s) * power, n);
      }
    }
  }
  if (row.innerRoots() == 0) { ring.root(0, 1); }
}

// Of the words in `count` positions. One of the tables that are joined is the `base`: it counts from the word in
// position 0, and has the weights' scale.
std::string places(const Plan& plan, u64 exponent, u64 count, const auto& position, bool base) {
  std::vector<std::unique_ptr<RingValues>> rings;
  for (Ring ring : plan.arithmetic->rings) { rings.push_back(ringValues(plan, ring)); }
  const u64 words = plan.words();
  std::string out;
  for (u64 i = 0; i < count; ++i) {
    const u64 word = position(i) + (base ? plan.tours() * words - plan.firstWordAt() : 0);
    const u64 phase = (words - exponent % words * word % words) % words;
    for (const auto& ring : rings) { ring->appendWeight(out, phase, base); }
    appendBytes(out, static_cast<u32>(divideUp(phase << 32, words)));
    out.resize((i + 1) * placeBytes(*plan.arithmetic));
  }
  return out;
}

u64 wordsInRow(const Plan& plan) { return plan.words() / plan.column.length(); }

// The position of the first word of an item of the columns' first stage; see kernels/carry/place.cl.
u64 itemPosition(const Plan& plan, u64 item) {
  const u64 planes = plan.planes(Pass::columns), inPlane = plan.column.stride(0) / planes;
  const u64 cell = item % inPlane * planes + item / inPlane;
  return (cell + cell % plan.odd() * plan.skew()) % plan.column.length() * wordsInRow(plan);
}

}  // namespace

u32 placeBytes(const Arithmetic& arithmetic) {
  return arithmetic.has(Ring::f64) || arithmetic.rings.size() > 2 ? 32 : 16;
}

u64 middleRootsBefore(const Plan& plan, u32 stage) {
  u64 count = 0;
  for (u32 s = 0; s < stage; ++s) { count += u64{plan.rowPairs()} * plan.middle.blocks(s) * plan.middle.powers(s); }
  return count;
}

std::vector<RootOffsets> rootOffsets(const Plan& plan) {
  std::vector<RootOffsets> offsets;
  const u32 lastRoots = plan.blockPairs() * lastColumnPowers(plan);
  u64 end = 0;
  for (Ring ring : plan.arithmetic->rings) {
    const auto next = [&](u64 roots) { return std::exchange(end, aligned(end + roots * elemBytes(ring), ALIGNMENT)); };
    offsets.push_back({next(plan.column.innerRoots()), next(lastRoots),
                       next(middleRootsBefore(plan, plan.middle.stages())),
                       next(plan.row.innerRoots() + LAST_ROW_ROOTS * plan.row.lastBlocks()),
                       next(u64{plan.rowGroups()} * plan.rowFactors()),
                       next(plan.isBare(Pass::rows) ? u64{plan.rowGroups()} * plan.rowRoots() : 0)});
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
    const auto values = ringValues(plan, plan.arithmetic->rings[i]);
    const Writer ring{out, *values};
    moveTo(offsets[i].column);
    appendInnerRoots(ring, plan.column, halvesOf(plan, 0));
    moveTo(offsets[i].lastColumn);
    appendLastColumnRoots(ring, plan);
    moveTo(offsets[i].middle);
    appendMiddleRoots(ring, plan);
    moveTo(offsets[i].row);
    appendRowRoots(ring, plan.row);
    moveTo(offsets[i].rowFactors);
    for (u32 row = 0; row < plan.rowGroups(); ++row) { appendRowFactors(ring, plan, row, false); }
    moveTo(offsets[i].rowTables);
    for (u32 row = 0; row < plan.rowGroups() && plan.isBare(Pass::rows); ++row) { appendBareRowRoots(ring, plan, row); }
  }
  return out;
}

std::string placeTable(const Plan& plan, u64 exponent) {
  const auto ofItem = [&](u64 item) { return itemPosition(plan, item); };
  return places(plan, exponent, plan.column.stride(0), ofItem, true) +
         places(plan, exponent, wordsInRow(plan), std::identity(), false);
}

std::string legPlacesArgument(const Plan& plan, u64 exponent) {
  const u64 words = plan.words(), legs = plan.column.radices[0];
  std::string out = places(
      plan, exponent, legs, [&](u64 leg) { return words / legs * leg; }, false);
  appendBytes(out, static_cast<u32>((exponent % words << 32) / words));
  out.resize(aligned(out.size(), 16));
  return out;
}

std::string checksumTable(const Plan& plan, const ChecksumFactors& factors) {
  const Checksum scale = Checksum(2).power(32 * 5 - 2);
  const u64 legs = plan.column.radices[0];
  std::string out;
  for (u64 sector = 0; sector < legs; ++sector) {
    for (u64 leg = 0; leg < aligned(legs, 4); ++leg) {
      const u64 word = plan.words() / legs * leg;
      const bool wraps = sector * (plan.words() / legs) + factors.phaseOf(word) >= plan.words();
      appendBytes(out, (wraps ? 1 : 2) * factors.ofWord(word).balanced());
    }
  }
  for (u32 item = 0; item < plan.column.stride(0); ++item) {
    appendBytes(out, (scale * factors.ofWord(itemPosition(plan, item) + plan.words() - plan.firstWordAt())).balanced());
  }
  for (u64 word = 0; word < wordsInRow(plan); ++word) { appendBytes(out, 2 * factors.ofWord(word).balanced()); }
  return out;
}

std::string legFactorsArgument(const Plan& plan, const ChecksumFactors& factors) {
  std::string out;
  for (const i32 times : {2, 1}) {
    for (u64 word = 0; word < plan.words(); word += plan.words() / plan.column.radices[0]) {
      appendBytes(out, times * factors.ofWord(word).balanced());
    }
  }
  return out;
}

}  // namespace gpuowl::gpu
