#include "machine/opening.h"

#include <algorithm>
#include <mutex>

#include "base/errors.h"
#include "base/log.h"
#include "base/os.h"
#include "machine/listing.h"

namespace gpuowl::machine {

namespace {

const device::Device& chosenDevice(const EngineOptions& options) {
  if (device::devices().empty()) {
    throw DeviceError(fmt::format("no OpenCL device was found. {}; pocl-opencl-icd runs on the CPU", driverAdvice()));
  }
  const device::Device& device = device::devices().at(options.device.value_or(defaultDevice(deviceListings())));
  if (!device::devices().front().gpu) { sayNoGpu(device, device::gpuSign(), options.device.has_value()); }
  return device;
}

gpu::Gpu openWith(const device::Device& device, const EngineOptions& options) {
  return onceMoreIfLost([&] { return gpu::openGpu({&device, options.cacheDir, options.dumpDir}); });
}

}  // namespace

void sayNoGpu(const device::Description& used, device::GpuSign sign, bool chosenByUser) {
  if (sign != device::GpuSign::none) {
    say("WARNING: THIS MACHINE HAS A GPU, BUT NO OPENCL DRIVER FOR IT. The kernels run on the CPU, a hundred times "
        "slower. {}",
        driverAdvice(sign));
  } else if (!chosenByUser) {
    say("note: there is no GPU, so the kernels run on {}, which is slow", used.name);
  }
}

gpu::Gpu withBestLauncher(const device::Device& device, const EngineOptions& options) {
  try {
    if (const device::Device* twin = device::withVendorLauncher(device)) { return openWith(*twin, options); }
  } catch (const OutOfDeviceMemory&) {
    throw;  // the other launcher would find no more
  } catch (const DeviceError& error) {
    say("note: {}; {} launches the kernels instead, which on most cards is slower", error.what(), device.launcher);
    device::releaseDevices();
  }
  return openWith(device, options);
}

// A device's first worker probes it. The others would only disturb the timing in that.
struct SharedDevices {
  gpu::Gpu opened(const device::Device& device, const std::function<gpu::Gpu()>& open) {
    std::unique_lock lock(mutex);
    auto& [turn, gpu] = byDevice[&device];
    lock.unlock();
    const std::scoped_lock ownTurn(turn);
    if (!gpu) { gpu.emplace(open()).device().share(); }
    return *gpu;
  }

  std::mutex mutex;
  std::map<const device::Device*, std::pair<std::mutex, std::optional<gpu::Gpu>>> byDevice;
};

// NVIDIA's driver spreads all streams over 8 queues of the card unless it is told otherwise, and those in one queue
// take turns. More queues make it slower to start.
std::shared_ptr<SharedDevices> shareDevices(int workersOnEach) {
  constexpr int USUAL_QUEUES = 8, MOST_QUEUES = 32;
  if (workersOnEach > USUAL_QUEUES) {
    os::setDefaultVariable("CUDA_DEVICE_MAX_CONNECTIONS", std::to_string(std::min(workersOnEach, MOST_QUEUES)));
  }
  return workersOnEach > 1 ? std::make_shared<SharedDevices>() : nullptr;
}

gpu::Gpu openDevice(const EngineOptions& options, const Wishes& wishes) {
  const device::Device& device = chosenDevice(options);
  const auto open = [&] { return wishes.noCuda ? openWith(device, options) : withBestLauncher(device, options); };
  gpu::Gpu gpu = options.shared ? options.shared->opened(device, open) : open();
  plan::Hardware& hardware = gpu.hardware;
  if (wishes.like != nullptr) { gpu.imitate(*wishes.like); }
  wishes.limit(hardware);
  const auto workers = static_cast<u64>(options.workersOnDevice);
  hardware.workers = options.workersOnDevice;
  // Whoever sets -maxAlloc knows what the display needs.
  hardware.memoryBytes = options.maxAllocBytes == 0
                             ? hardware.memoryBytes / workers
                             : std::min(device.memoryBytes / 10 * 9 / workers, options.maxAllocBytes);
  say("device: {}", gpu.summary());
  if (wishes.like != nullptr && !gpu.device().dynamicLocal) {
    say("note: with this launcher LIKE gives only the plan of that card, and no hint of its speed");
  }
  return gpu;
}

}  // namespace gpuowl::machine
