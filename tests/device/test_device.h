// What the tests that run kernels share. They take the default device: PoCL, where there is no GPU.
#pragma once

#include <deque>

#include "base/errors.h"
#include "device/device.h"

namespace gpuowl {

// PoCL takes seconds to compile a plan and then remembers it, so tests use these two where any will do. Both hold the
// exponents below, of which the first gives a prime.
constexpr const char* FLOAT_PLAN = "fp64:4x4:4x4:FUSED=1";
constexpr const char* INTEGER_PLAN = "m31:4x7:4x4";
constexpr u64 PRIME_EXPONENT = 9689;
constexpr u64 COMPOSITE_EXPONENT = 9697;

inline const device::Device& testDevice() {
  if (device::devices().empty()) { throw DeviceError("these tests need an OpenCL driver, such as pocl-opencl-icd"); }
  return device::devices().front();
}

// That device as a new process would find it: it remembers no program.
inline device::Device& freshDevice() {
  static auto* const copies = new std::deque<device::Device>;  // never destroyed, like the devices
  return copies->emplace_back(testDevice());
}

// For tools/sanitize.sh: PoCL and its compiler leak a little of their own.
extern "C" [[gnu::used]] inline const char* __lsan_default_suppressions() {
  return "leak:libpocl\nleak:libLLVM\nleak:libclang-cpp\n";
}

}  // namespace gpuowl
