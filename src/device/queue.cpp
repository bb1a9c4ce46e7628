#include "device/queue.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace gpuowl::device {

using namespace std::chrono_literals;

namespace {

using Duration = std::chrono::nanoseconds;

constexpr size_t PENDING_BATCHES = 2;
constexpr auto BATCH_TIME = 30ms;
constexpr u32 MAX_BATCH_LAUNCHES = 256;  // NVIDIA's queue holds about a thousand, and spins when it is full
constexpr u32 MAX_BATCH_WEIGHT = 1 << 14;

bool isComplete(const cl::Event& event) {
  const cl_int status = event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
  if (status < 0) { throw DeviceError(fmt::format("the device failed with OpenCL error {}", status)); }
  return status == CL_COMPLETE;
}

// Naps lengthen with the wait, so that a short one ends on time and a long one costs little.
void napUntil(const cl::Event& event, int napsPerWait, Duration shortest) {
  const auto start = std::chrono::steady_clock::now();
  while (!isComplete(event)) {
    const Duration waited = std::chrono::steady_clock::now() - start;
    std::this_thread::sleep_for(
        std::min<Duration>(std::max(waited / napsPerWait, shortest), Duration(80ms) / napsPerWait));
  }
}

}  // namespace

void sleepUntil(const cl::Event& event) { napUntil(event, 64, 10us); }

Queue::Queue(const Device& device, bool timeKernels)
    : queue(device.context(), device.handle(), timeKernels ? CL_QUEUE_PROFILING_ENABLE : 0), timed(timeKernels) {}

void Queue::launch(const cl::Kernel& kernel, u64 groups, u32 threads, u32 weight) {
  cl::Event event;
  queue.enqueueNDRangeKernel(kernel, cl::NullRange, groups * threads, threads, nullptr, timed ? &event : nullptr);
  if (timed) { launches.emplace_back(kernel.getInfo<CL_KERNEL_FUNCTION_NAME>(), event); }
  weightInBatch += weight;
  if (++launchesInBatch >= MAX_BATCH_LAUNCHES || weightInBatch >= batchWeight) { endBatch(); }
}

cl::Event Queue::mark() {
  cl::Event marker;
  queue.enqueueMarkerWithWaitList(nullptr, &marker);
  queue.flush();
  return marker;
}

void Queue::endBatch() {
  markers.push_back(mark());
  const bool full = markers.size() > PENDING_BATCHES;
  if (full) {
    // The batches behind this one keep the device busy through long naps.
    napUntil(markers.front(), 2, std::clamp<Duration>(took / 3, 200us, BATCH_TIME / 3));
    markers.pop_front();
    collectTimes((PENDING_BATCHES + 1) * MAX_BATCH_LAUNCHES);
  }
  // With a full queue, batches end as fast as the device works them off.
  const auto now = std::chrono::steady_clock::now();
  took = now - std::exchange(batchStart, now);
  if (full && took > BATCH_TIME) { batchWeight = std::max(1U, std::min(batchWeight, weightInBatch) * 2 / 3); }
  if (full && took < BATCH_TIME / 2) { batchWeight = std::min(MAX_BATCH_WEIGHT, weightInBatch * 3 / 2 + 1); }
  weightInBatch = launchesInBatch = 0;
}

void Queue::drain() {
  sleepUntil(mark());
  markers.clear();
  weightInBatch = launchesInBatch = 0;
  collectTimes(0);
}

void Queue::collectTimes(size_t keep) {
  for (; launches.size() > keep; launches.pop_front()) {
    const auto& [name, event] = launches.front();
    const auto nanos =
        event.getProfilingInfo<CL_PROFILING_COMMAND_END>() - event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    ++times[name].launches;
    times[name].micros += static_cast<double>(nanos) / 1000;
  }
}

std::map<std::string, Queue::KernelTime> Queue::takeTimes() {
  drain();
  return std::exchange(times, {});
}

}  // namespace gpuowl::device
