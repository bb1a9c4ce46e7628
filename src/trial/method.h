// How a range is searched: with which arithmetic, how many primes in the sieve and what size of work-group.
#pragma once

#include <string>
#include <vector>

#include "plan/hardware.h"
#include "trial/range.h"

namespace gpuowl::trial {

enum class KernelKind {
  gmp,         // on the host
  montgomery,  // in integers
  barrett,     // in FP64
};

// What a device that makes errors is held to: no FP64, and after that no assembly or large work-groups either.
enum class Fallback { none, integer, plain };

struct Method {
  Range range;
  KernelKind arithmetic = KernelKind::gmp;
  bool plain = false;  // by Fallback::plain
  bool ptx = false;
  u32 threads = 0;       // in a work-group
  u32 segmentBits = 0;   // the candidates that a work-group sieves
  u32 groupsAtOnce = 1;  // that the whole device runs
  u32 sieveLimit = 0;    // the sieve's primes go up to this
  bool isLong = false;   // enough to pay for a program of its own

  // For the log and the result, as in "barrett77_fp64".
  [[nodiscard]] std::string name() const;
};

Method hostMethod(const Range& range);
// The range in ascending parts, of which the last is most of the work.
std::vector<Method> deviceMethods(const Range& range, const plan::Hardware& hardware, Fallback fallback);

}  // namespace gpuowl::trial
