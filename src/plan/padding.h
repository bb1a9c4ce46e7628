// How a pass lays its lines out in local memory. See `slot` in kernels/transform/line.cl.
#pragma once

#include "plan/plan.h"

namespace gpuowl::plan {

// In values.
struct Padding {
  u32 inner = 0;  // after each last-stage block
  u32 outer = 0;  // after each first-stage block
  u32 lane = 0;

  [[nodiscard]] u32 slot(const Line& line, u32 i) const {
    return i + inner * (i / line.radices.back()) + outer * (i / line.stride(0));
  }
  [[nodiscard]] u32 laneSlots(const Line& line) const { return slot(line, line.length()) + lane; }
};

// The padding with the fewest bank conflicts, found by playing through every stage's accesses.
Padding bestPadding(const Plan& plan, Pass pass, Ring ring);

// The local memory of a pass's work-group with the most padding, which is quick to find.
u32 localBytes(const Plan& plan, Pass pass);
// A close call is settled with bestPadding().
bool fitsLocalMemory(const Plan& plan, Pass pass, u32 bytes);

}  // namespace gpuowl::plan
