// A ring's roots and weights as the kernels store them. Floating-point ones are worked out in extended precision:
// a device's own sin and pow are not accurate enough.
#pragma once

#include <memory>
#include <string>

#include "plan/plan.h"

namespace gpuowl::gpu {

using namespace plan;  // this layer runs plans, and speaks their language throughout

template <typename T>
void appendBytes(std::string& out, const T& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// No transform here divides by its length n = N / 2. The rows' inverse ends by multiplying by R = ROW_SCALE, and
// weights are B times too large. So a product arrives at the carry times
//
//   gain = n R B^2
//
// and the inverse weights undo that. A sum skips the rows, so `linear` multiplies it by
//
//   LINEAR_SCALE = (row length) R B
//
//   Ring       R                     B           Why
//   f64        1 / N                 1 + 2^-40   The gain is then about 1/2, as joinWeights needs
//   f32        1                     2^-16       Squares of long words stay within a float's range
//   m31, m61   1 / (odd part of n)   1 / (n R)   The gain is then B, so one shift serves to weigh and to unweigh
class RingValues {
 public:
  virtual ~RingValues() = default;

  // The k-th power of the root of order n.
  virtual void appendRoot(std::string& out, u64 k, u64 n) const = 0;
  // That times ROW_SCALE.
  virtual void appendScaledRoot(std::string& out, u64 k, u64 n) const = 0;
  // The same root in the form that `shiftRoot` takes.
  virtual void appendRowFactor(std::string& out, u64 k, u64 n) const = 0;
  // 2^(phase / N) and its inverse. One of the tables that are joined is `scaled` to undo the rest of that gain.
  virtual void appendWeight(std::string& out, u64 phase, bool scaled) const = 0;
  // 1 / n, as a Scalar.
  [[nodiscard]] virtual std::string reciprocal(u64 n) const = 0;
  // OpenCL definitions of the ring's UNIT_ROOTS, FIFTHS, SEVENTHS and scales.
  [[nodiscard]] virtual std::string constants() const = 0;
};

std::unique_ptr<RingValues> ringValues(const Plan& plan, Ring ring);

}  // namespace gpuowl::gpu
