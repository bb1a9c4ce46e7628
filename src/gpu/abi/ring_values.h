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

// The last column stage's roots include the factor FORWARD_SCALE or INVERSE_SCALE, to undo the part of the transform's
// gain that a ring's weights cannot. In floating point the two are equal.
enum class Scale { none, forward, inverse };

class RingValues {
 public:
  virtual ~RingValues() = default;

  // The k-th power of the root of order n, and in a finite ring its inverse.
  virtual void appendRoot(std::string& out, u64 k, u64 n, Scale scale) const = 0;
  // The same root in the form that `shiftRoot` takes.
  virtual void appendPart(std::string& out, u64 k, u64 n) const = 0;
  // 2^(phase / N) and its inverse. One of the tables that are joined is `scaled` to undo the rest of that gain.
  virtual void appendWeight(std::string& out, u64 phase, bool scaled) const = 0;
  // OpenCL definitions of the ring's UNIT_ROOTS, SEVENTHS and scales.
  [[nodiscard]] virtual std::string constants() const = 0;
};

std::unique_ptr<RingValues> ringValues(const Plan& plan, Ring ring);

}  // namespace gpuowl::gpu
