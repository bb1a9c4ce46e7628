// What the tests that run kernels share. They take the default device: PoCL, where there is no GPU.
#pragma once

#include <deque>

#include "base/errors.h"
#include "device/device.h"

// PoCL takes seconds to compile a plan and then remembers it, so tests use these two where any will do. Both hold the
// exponents below, of which the first gives a prime.
constexpr const char* FLOAT_PLAN = "fp64:4x4:4x4:FUSED=1";
constexpr const char* INTEGER_PLAN = "m31:4x7:4x4";
constexpr u64 PRIME_EXPONENT = 9689;
constexpr u64 COMPOSITE_EXPONENT = 9697;

inline const Device& testDevice() {
  if (devices().empty()) { throw DeviceError("these tests need an OpenCL driver, such as pocl-opencl-icd"); }
  return devices().front();
}

// That device as a new process would find it: the compiler remembers no program for it.
inline Device& freshDevice() {
  static auto* const copies = new std::deque<Device>;  // never destroyed, like the devices
  return copies->emplace_back(testDevice());
}

// For tools/sanitize.sh: PoCL and its compiler leak a little of their own.
extern "C" [[gnu::used]] inline const char* __lsan_default_suppressions() {
  return "leak:libpocl\nleak:libLLVM\nleak:libclang-cpp\n";
}
