// Page-locked host memory, which the device reads and writes without the host's help.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "device/device.h"
#include "device/opencl/cl.h"

namespace gpuowl::gpu {

struct Staging {
  Staging(const device::Device& device, u64 bytes);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  cl::CommandQueue queue;
  cl::Buffer buffer;
  void* memory;
  cl::Event transfer;  // the last one
  std::atomic<bool> lent = false;
};

class StagingPool {
 public:
  StagingPool(const device::Device& owner, u64 bytesEach) : device(owner), bytes(bytesEach) {}

  // One that nobody holds and no transfer uses. It is free again when the last copy of the result has gone, which may
  // be on another thread and after the pool.
  std::shared_ptr<Staging> borrow();

 private:
  const device::Device& device;
  u64 bytes;
  std::vector<std::shared_ptr<Staging>> all;
};

}  // namespace gpuowl::gpu
