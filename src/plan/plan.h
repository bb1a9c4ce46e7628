// A plan: an arithmetic, the radices of each pass, and the knobs that fit its kernels to a device.
// kernels/base/geometry.cl explains lines, stages, blocks and tiles.
#pragma once

#include <algorithm>
#include <string>
#include <type_traits>
#include <vector>

#include "base/modulus.h"
#include "plan/arithmetic.h"
#include "plan/knobs.h"

namespace gpuowl::plan {

template <typename Whole>
constexpr Whole divideUp(Whole a, std::type_identity_t<Whole> b) {
  return (a + b - 1) / b;
}

struct Line {
  std::vector<u32> radices;

  [[nodiscard]] u32 stages() const { return static_cast<u32>(radices.size()); }
  [[nodiscard]] u32 blocks(u32 stage) const;  // how many there are when that stage begins
  [[nodiscard]] u32 length() const { return blocks(stages()); }
  [[nodiscard]] u32 stride(u32 stage) const { return length() / blocks(stage + 1); }
  [[nodiscard]] u32 lastBlocks() const { return blocks(stages() - 1); }
  [[nodiscard]] u32 powers(u32 stage) const { return radices[stage] / 2; }  // of its root, that a butterfly reads
  [[nodiscard]] u32 innerRoots() const;
  // The frequency of a block at the start of a stage: its digits in reverse order.
  [[nodiscard]] u32 frequency(u32 stage, u32 block) const;
  bool operator==(const Line&) const = default;
};

enum class Pass { columns, rows };

struct Plan {
  const Arithmetic* arithmetic = nullptr;
  Line column;
  Line middle;  // a pass of its own for each stage; mostly none
  Line row;
  Knobs knobs;              // those that are not left to fitted()
  u32 batch = 0;            // the lanes of a register, set by withBatch(); 0 for the kernels of one residue
  bool negacyclic = false;  // whether it works modulo 2^p + 1, set by withSignOf()

  [[nodiscard]] Modulus modulus(u64 exponent) const { return {exponent, negacyclic ? 1 : -1}; }
  [[nodiscard]] u32 tours() const { return negacyclic ? 2 : 1; }  // see kernels/base/geometry.cl
  [[nodiscard]] const Line& line(Pass pass) const { return pass == Pass::rows ? row : column; }
  [[nodiscard]] u64 words() const { return u64{2} * column.length() * middle.length() * row.length(); }
  [[nodiscard]] u32 columns() const;  // per work-group
  // Whether a pass takes turns in its local memory: rows side by side, and columns ring by ring.
  [[nodiscard]] bool splits(Pass pass) const;
  // Whether its local memory holds the values alone, with no gaps and no tables. Only lines or planes of a power of 2
  // can be.
  [[nodiscard]] bool isBare(Pass pass) const;
  [[nodiscard]] bool holdsInRegisters(Ring ring) const {
    return splits(Pass::columns) && ring != arithmetic->largestRing();
  }
  [[nodiscard]] u32 localLines(Pass pass, Ring ring) const;  // that lie in local memory together
  [[nodiscard]] u32 planes(Pass pass) const;                 // of each of those; see kernels/base/geometry.cl
  [[nodiscard]] u32 columnGroups() const { return middle.length() * row.length() / columns(); }
  [[nodiscard]] u32 blockPairs() const { return column.lastBlocks() / 2 + (negacyclic ? 0 : 1); }
  [[nodiscard]] u32 rowPairs() const { return blockPairs() * column.radices.back(); }
  [[nodiscard]] u32 rowGroups() const { return rowPairs() * middle.length(); }
  // The work-groups that a pass runs. The fused carry does its first columns twice.
  [[nodiscard]] u32 launchGroups(Pass pass) const { return pass == Pass::rows ? rowGroups() : columnGroups() + 1; }
  [[nodiscard]] u32 stack() const;  // see kernels/base/geometry.cl
  [[nodiscard]] u64 storedValues() const {
    return u64{2} * divideUp(rowPairs(), stack()) * stack() * middle.length() * row.length();
  }
  [[nodiscard]] u64 registerBytes() const { return storedValues() * arithmetic->bytesPerValue(); }
  // ODD, SKEW and TWIST of kernels/base/geometry.cl.
  [[nodiscard]] u32 odd() const;
  [[nodiscard]] u32 skew() const;
  [[nodiscard]] u32 twist() const;
  [[nodiscard]] u32 rowFactors() const;  // see kernels/transform/row_roots.cl
  [[nodiscard]] u32 rowRoots() const { return rowFactors() + std::max(1U, row.innerRoots()); }  // likewise
  [[nodiscard]] u64 firstWordAt() const;  // see kernels/carry/place.cl

  [[nodiscard]] double bitsPerWord(u64 exponent) const {
    return static_cast<double>(exponent) / static_cast<double>(words());
  }
  [[nodiscard]] u64 minExponent() const;
  [[nodiscard]] u64 maxExponent() const { return arithmetic->maxExponent(words()); }
  [[nodiscard]] bool holds(u64 exponent) const { return minExponent() <= exponent && exponent <= maxExponent(); }
  // How many words an incoming carry passes through before what is left of it is small.
  [[nodiscard]] u32 carrySpread(u64 exponent) const;
  // Whether the carries of plain squarings fit 32 bits through a whole test. One that is not `checked` needs more room.
  [[nodiscard]] bool hasShortCarries(u64 exponent, bool checked) const;

  // Why the kernels cannot run this shape; empty when they can.
  [[nodiscard]] std::string flaw() const;
  // As in "fp64:8x15x16:16x16x8:RUN=8".
  [[nodiscard]] std::string spec() const;
  bool operator==(const Plan&) const = default;
};

// Plans are chosen, timed and named without their sign, as it hardly changes their speed.
Plan withSignOf(Modulus modulus, Plan plan);

bool isRadix(const Arithmetic& arithmetic, u32 radix);
// The reverse of Plan::spec(). Throws InputError.
Plan parsePlan(std::string_view spec);
// As in "7.5M" or "384K".
std::string lengthText(u64 words);

}  // namespace gpuowl::plan
