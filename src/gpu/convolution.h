// A slab's memory on a device, and the kernels that convolve across it. kernels/poly/convolve.cl explains them.
#pragma once

#include "device/queue.h"
#include "engine/slab.h"
#include "gpu/abi/ring_values.h"
#include "gpu/gpu.h"

namespace gpuowl::gpu {

// The memory behind a register, which is rounded up so that a slot can be a buffer in its own right.
u64 slotBytes(const Plan& plan);
// What local memory and the largest buffer allow; 0 when that is too short to be of use.
u32 longestConvolution(const Plan& plan, const Hardware& hardware);

class Convolver {
 public:
  // `rootTable` is the plan's. The queue must outlive this. Throws Stopped.
  Convolver(const device::Compiler& compiler, device::Queue& planQueue, const Fitted& plan, device::Buffer rootTable,
            u32 slotCount);

  [[nodiscard]] const device::Buffer& operator[](u32 number) const { return slots[number]; }
  // See Slab::convolve.
  void convolve(Slots sums, Slots a, Slots b, u32 first);

 private:
  struct SizedKernel {
    std::unique_ptr<device::Kernel> kernel;
    u32 localBytes;
  };
  struct RingKernels {
    Ring ring;
    std::unique_ptr<RingValues> values;
    device::Buffer twiddles{};
    std::vector<SizedKernel> kernels{};  // the largest first
  };

  device::Queue& queue;
  device::Buffer roots;
  u64 pairs;  // in a register
  u64 bytesPerSlot;
  u32 units;
  u32 maxRadix;  // a finite ring's code for 8 would be twice as long to compile
  u32 slotsPerBuffer;
  std::vector<device::Buffer> buffers;
  std::vector<device::Buffer> slots;
  std::vector<RingKernels> rings;
};

}  // namespace gpuowl::gpu
