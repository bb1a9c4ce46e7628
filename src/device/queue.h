// A command queue that keeps the device busy while the host sleeps. NVIDIA's driver spins in every call that waits, so
// we make none: markers go in among the launches, and we look at them between naps.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <string>

#include "device/device.h"
#include "device/opencl/cl.h"

namespace gpuowl::device {

// Sleeps until the event is complete. Throws DeviceError when its command failed.
void sleepUntil(const cl::Event& event);

class Queue {
 public:
  // `timed` keeps each kernel's time, at some cost in speed.
  Queue(const Device& device, bool timed);

  // `weight` is how many launches' worth of work this is.
  void launch(const cl::Kernel& kernel, u64 groups, u32 threads, u32 weight = 1);
  // How many launches' worth take a few hundredths of a second.
  [[nodiscard]] u32 batch() const { return batchWeight; }
  void drain();
  cl::CommandQueue* operator->() { return &queue; }

  struct KernelTime {
    u64 launches = 0;
    double micros = 0;
  };
  // By name, since the last call.
  std::map<std::string, KernelTime> takeTimes();

 private:
  cl::Event mark();
  void endBatch();
  void collectTimes(size_t keep);

  cl::CommandQueue queue;
  bool timed;
  std::deque<cl::Event> markers;
  u32 batchWeight = 2;
  u32 weightInBatch = 0;
  u32 launchesInBatch = 0;
  std::chrono::steady_clock::time_point batchStart = std::chrono::steady_clock::now();
  std::chrono::nanoseconds took{0};  // the last batch
  std::deque<std::pair<std::string, cl::Event>> launches;
  std::map<std::string, KernelTime> times;
};

}  // namespace gpuowl::device
