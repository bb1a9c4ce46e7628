// One convolution, as src/gpu/convolution.cpp describes it to the kernels. Both include this file.
//
// The host also defines BUFFERS: how many of the kernel's MOST_BUFFERS buffers the slab takes up. MAX_RADIX is 4 or 8,
// and is that of the final stage.

#ifndef __cplusplus
typedef int i32;
#else
#pragma once

#include <base/types.h>

namespace gpuowl::gpu {
#endif

enum { MOST_BUFFERS = 8 };

// A stage's twiddles start here, leg by leg from the second on. A span is 2^k or 3 2^k, and has only one radix.
#define TWIDDLES_OF_SPAN(span) (2 * (span))

// The Slots of src/engine/slab.h, where |start + i| stays below twice the period.
typedef struct {
  u32 base;
  i32 start;
  u32 period;
  u32 count;
} DeviceSlots;

typedef struct {
  DeviceSlots sums, a, b;
  u32 first;
  u32 length;
  u32 stages;    // before the final one
  u32 radices;   // of those: four bits each, the first lowest
  u32 pairBits;  // a work-group takes 2^pairBits pairs
  u32 firstGroup;
  u32 slotsPerBuffer;
  i64 slotBytes;
} Convolution;

#ifdef __cplusplus
}  // namespace gpuowl::gpu
#endif
