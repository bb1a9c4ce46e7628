// The text of a plan's programs: the plan as constants, then a file of kernels/pass. The exponent is not among those
// constants, so a plan's binaries serve nearly all of its range.
#pragma once

#include "opencl/compiler.h"
#include "plan/fit.h"

enum class Program {
  square,
  multiply,
  prepare,
  columns,
  watchedColumns,
  words,
  resident,
  chained,
  firstMiddle,
  secondMiddle
};

constexpr u32 MIDDLE_THREADS = 64;

// The one that runs a fitted plan's plain squarings, or their column pass.
Program plainProgram(const Plan& plan);

// Those that an engine launches. Plain squarings alone need few of them.
std::vector<Program> programsOf(const Plan& plan, bool squaringsOnly);

// `plan` is fitted.
ProgramText programText(const Plan& plan, u64 exponent, Program program, const Hardware& hardware);
