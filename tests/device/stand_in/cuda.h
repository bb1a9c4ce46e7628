// What the tests see of the stand-in for CUDA's driver library. It imitates an H100 as the last of its cards, keeps
// device memory on the host, and has one kernel: add(int* x, int term). It also plays the driver's OpenCL compiler,
// which returns its source.
#pragma once

#include <string>

#include "base/types.h"

namespace gpuowl {

struct CudaStandIn {
  static constexpr const char* SYMBOL = "cudaStandIn";
  static constexpr const char* UID = "01010101010101010101010101010101";
  static constexpr u32 LOCAL_BYTES = 227 << 10, LOCAL_BYTES_PER_UNIT = 228 << 10, RESERVE_BYTES = 1024;

  int cards = 2;             // card i has a UUID of 16 bytes i, and is on bus 0x30 + i
  bool partitioned = false;  // by MIG: the instance's UUID has bytes 0x10 + i
  bool integrated = false;
  bool exclusive = false;
  u64 memoryBytes = u64{80} << 30;
  u64 takenBytes = 0;  // by all programs. Like Windows' driver, it gives out more than it has

  int nextFailure = 0;  // of a launch or an allocation; any but a lack of memory then sticks to the context
  int refusal = 0;      // of every new context
  bool isOld = false;   // it cannot record a dependent launch
  int contextsMade = 0;
  int liveHandles = 0;  // of every kind
  int card = -1;        // of the last context

  std::string ptx;  // the last that was assembled
  u32 maxRegisters = 0;
  std::string compilerOptions;

  u32 groups = 0, threads = 0, dynamicBytes = 0;  // of the last launch
  bool dependent = false;
};

}  // namespace gpuowl
