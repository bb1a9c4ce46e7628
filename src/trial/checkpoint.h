// The checkpoint of a trial factoring task. It has mfaktc's name and form, so each program resumes the other's, and
// AutoPrimeNet reads the progress from it. It is one line:
//   M<p> <low bits> <high bits> 4620 0.24: <last class done> <factor count> <factors, or 0> <milliseconds> <CRC-32>
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "trial/range.h"

namespace gpuowl::trial {

constexpr u64 MAX_CHECKPOINT_BYTES = 1 << 14;

struct Checkpoint {
  u32 classesDone = 0;  // of classesOf(p)
  std::set<mpz_class> factors{};
  double seconds = 0;
};

std::string checkpointName(const Range& range);
// At least one class is done.
std::string encodeCheckpoint(const Range& range, const Checkpoint& checkpoint);
// The factors are divisors of 2^p - 1, but may be composite. Throws InputError with the cause alone.
Checkpoint decodeCheckpoint(const Range& range, std::string_view content);

}  // namespace gpuowl::trial
