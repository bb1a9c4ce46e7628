// How a pass lays its lines out in local memory. See `cellIndex` in kernels/transform/line.cl.
#pragma once

#include <utility>

#include "plan/plan.h"

namespace gpuowl::plan {

// In values. Where a column has planes, its line is one of them.
struct Padding {
  u32 period = 0;  // a gap after every so many; 0 for none
  u32 gap = 1;
  u32 outer = 0;             // after each first-stage block
  u32 end = 0;               // after the line
  u32 plane = 0;             // after each plane; 0 where the line lies in order
  std::vector<u32> flips{};  // of a bare line, which has none of the above

  [[nodiscard]] u32 cellIndex(const Line& line, u32 i) const {
    const u32 legs = line.radices.back();
    if (plane != 0) { return i % legs * (line.lastBlocks() + plane) + i / legs; }
    return i + (period == 0 ? 0 : i / period * gap) + outer * (i / line.stride(0));
  }
  [[nodiscard]] u32 linePitch(const Line& line) const {
    return (plane != 0 ? line.length() + line.radices.back() * plane : cellIndex(line, line.length())) + end;
  }
};

// The padding with the fewest bank conflicts, found by playing through every stage's accesses.
Padding bestPadding(const Plan& plan, Pass pass, Ring ring);

// The local memory of a pass's work-group with that padding, and with the least and the most, which are quick to find.
// The kernels check that they take no more.
u32 exactLocalBytes(const Plan& plan, Pass pass);
std::pair<u32, u32> localBytesRange(const Plan& plan, Pass pass);

}  // namespace gpuowl::plan
