// Follows the checksum of every buffer through an engine's work, and holds the kernels' sums against it.
// kernels/carry/checksum.cl has the equations.
//
// The calls come in the order of the launches, and only note what is to be done. An *audit* then reads the device's
// entries and goes through those notes: when the entries run out, and when the outcome is asked for.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "device/queue.h"
#include "engine/slab.h"
#include "gpu/abi/checksum.h"
#include "gpu/convolution.h"

namespace gpuowl::gpu {

using device::Buffer;

class Ledger {
 public:
  // The queue and the plan must outlive this.
  Ledger(device::Queue& planQueue, const Plan& shape, u64 exponent);

  // As their namesakes in Passes and Slab, up to the carry.
  void copy(const Buffer& to, const Buffer& x);
  void add(const Buffer& to, const Buffer& x, const Buffer& y, int sign);
  void multiply(const Buffer& to, const Buffer& x, const Buffer& y, const Buffer& minus = {});
  void convolve(const Convolver& slab, Slots sums, Slots a, Slots b, u32 first);

  // The next so many carries will need no audit, so they may be noted before any of them is launched.
  void reserve(size_t carries);
  // Returns the step with its entry. Where the kernels do not `sumWords`, a later carry or expect() is to check those.
  DeviceStep carry(const Buffer& x, DeviceStep step, bool sumWords = true);

  // For words that the host writes, and for those that it has read.
  void set(const Buffer& x, Checksum sum);
  void expect(const Buffer& x, Checksum sum);

  // Whether an equation has failed since the last call. Waits for the device.
  bool takeMismatch();

  const ChecksumFactors factors;
  // CHECKSUM_PARAMETERS
  const Buffer entries, factorTable;
  const std::string legFactors;

 private:
  Checksum& sumOf(const Buffer& x) { return ofBuffers[x.memory.get()]; }  // 0 for a null one
  [[nodiscard]] Checksum posted(u32 entry, u32 which) const;              // OF_WORDS or OF_CARRIES
  void audit();

  device::Queue& queue;
  const Plan& plan;
  const Checksum carryFactor = factors.ofCarries();
  std::map<const device::Memory*, Checksum> ofBuffers;  // as of the last note that was gone through
  std::vector<std::function<void()>> notes;
  std::vector<i32> counters;  // the host's copy of the entries
  u32 used = 0;               // entries
  bool mismatch = false;
};

}  // namespace gpuowl::gpu
