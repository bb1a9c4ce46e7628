// The text of a plan's programs: the plan as constants, then a file of kernels/pass. The exponent is not among those
// constants, so a plan's binaries serve nearly all of its range.
#pragma once

#include "device/compiler.h"
#include "plan/fit.h"

namespace gpuowl::gpu {

using namespace plan;  // this layer runs plans, and speaks their language throughout

// A scaled program applies each step's factor; a watched one also its addend, and measures round-off. A joined one
// runs both passes: it is RESIDENT or CHAINED.
enum class Program {
  square,
  multiply,
  prepare,
  columns,
  watchedColumns,
  joined,
  scaledJoined,
  watchedJoined,
  words,
  firstMiddle,
  secondMiddle
};

constexpr u32 MIDDLE_THREADS = 64;
constexpr u32 SQUARINGS_PER_LAUNCH = 128;  // of a joined program, whose steps must fit NVIDIA's 4 KB of arguments

// Those that an engine launches. Plain squarings alone need few of them.
std::vector<Program> programsOf(const Plan& plan, bool squaringsOnly);

// `plan` is fitted.
device::ProgramText programText(const Plan& plan, u64 exponent, Program program, const Hardware& hardware);

}  // namespace gpuowl::gpu
