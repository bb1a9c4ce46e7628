#include "machine/opening.h"

#include <algorithm>

#include "base/errors.h"
#include "base/log.h"

namespace gpuowl::machine {

namespace {

constexpr std::string_view WHAT_TO_INSTALL =
    "Install the driver: for NVIDIA its own (Debian: nvidia-opencl-icd), for AMD ROCm (rocm-opencl-runtime) or "
    "Adrenalin, for Intel intel-opencl-icd";

const device::Device& chosenDevice(const EngineOptions& options) {
  if (device::devices().empty()) {
    throw DeviceError(fmt::format("no OpenCL device was found. {}; pocl-opencl-icd runs on the CPU", WHAT_TO_INSTALL));
  }
  const device::Device& device = device::devices().at(options.device.value_or(0));
  if (!device::devices().front().gpu && device::machineHasGpu()) {
    say("WARNING: THIS MACHINE HAS A GPU, BUT NO OPENCL DRIVER FOR IT. The kernels run on the CPU, a hundred times "
        "slower. {}",
        WHAT_TO_INSTALL);
  } else if (!device.gpu && !options.device) {
    say("note: there is no GPU, so the kernels run on {}, which is slow", device.name);
  }
  return device;
}

gpu::Gpu withBestLauncher(const device::Device& device, const EngineOptions& options, bool vendorsOwn) {
  try {
    if (const device::Device* twin = vendorsOwn ? device::withVendorLauncher(device) : nullptr) {
      return gpu::openGpu({twin, options.cacheDir, options.dumpDir});
    }
  } catch (const DeviceLost&) { throw; } catch (const OutOfDeviceMemory&) {
    throw;
  } catch (const DeviceError& error) {
    say("note: {}; {} launches the kernels instead, which on most cards is slower", error.what(), device.launcher);
    device::releaseDevices();
  }
  return gpu::openGpu({&device, options.cacheDir, options.dumpDir});
}

}  // namespace

gpu::Gpu openDevice(const EngineOptions& options, const Wishes& wishes) {
  gpu::Gpu gpu = withBestLauncher(chosenDevice(options), options, !wishes.noCuda);
  plan::Hardware& hardware = gpu.hardware;
  if (wishes.like != nullptr) { gpu.imitate(*wishes.like); }
  wishes.limit(hardware);
  const auto workers = static_cast<u64>(options.workersOnDevice);
  // Whoever sets -maxAlloc knows what the display needs.
  hardware.memoryBytes = options.maxAllocBytes == 0
                             ? hardware.memoryBytes / workers
                             : std::min(gpu.device().memoryBytes / 10 * 9 / workers, options.maxAllocBytes);
  say("device: {}", gpu.summary());
  if (wishes.like != nullptr && !gpu.device().dynamicLocal) {
    say("note: with this launcher LIKE gives only the plan of that card, and no hint of its speed");
  }
  return gpu;
}

}  // namespace gpuowl::machine
