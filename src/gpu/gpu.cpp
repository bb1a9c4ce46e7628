#include "gpu/gpu.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "device/queue.h"
#include "device/sources.h"

namespace gpuowl::gpu {

namespace {

constexpr u32 THREADS = 32;

cl::Program buildProbe(const device::Compiler& compiler, bool ptx, u32 localBytes) {
  const std::string header = fmt::format("#define PTX {}\n#define FP64 {}\n#define COUNT {}\n#define THREADS {}\n",
                                         ptx ? 1 : 0, compiler.device->fp64 ? 1 : 0, localBytes / sizeof(u32), THREADS);
  return compiler.build({fmt::format("probe-{}{}", localBytes, ptx ? "-ptx" : ""),
                         header + device::splicedSource("pass/probe.cl"), "-cl-std=CL1.2"});
}

// Whether the probe built, ran and got its sum right.
bool passesProbe(const device::Compiler& compiler, bool ptx, u32 localBytes) {
  const device::Device& device = *compiler.device;
  try {
    cl::Kernel kernel(buildProbe(compiler, ptx, localBytes), "probe");
    std::array<u64, 2> value{0, 1};
    const cl::Buffer buffer(device.context(), CL_MEM_COPY_HOST_PTR, sizeof value, value.data());
    kernel.setArg(0, buffer);
    device::Queue queue(device, false);
    queue.launch(kernel, 1, THREADS);
    queue->enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof value, value.data());
    const u64 count = localBytes / sizeof(u32);
    return value[0] == count * (count - 1) / 2;
  } catch (const std::exception&) { return false; }
}

// Cards made for FP64 run it at half the speed of FP32 or better; others at a sixteenth to a sixty-fourth.
double fp64Slowness(const device::Device& device, const cl::Program& probe) {
  const cl::Buffer out(device.context(), CL_MEM_READ_WRITE, sizeof(float));
  device::Queue queue(device, true);
  std::map<std::string, device::Queue::KernelTime> times;
  for (int round = 0; round < 2; ++round) {  // the first one wakes the card
    for (const char* name : {"spin32", "spin64"}) {
      cl::Kernel kernel(probe, name);
      kernel.setArg(0, out);
      kernel.setArg(1, 0.5F);
      queue.launch(kernel, u64{device.units} * 128, THREADS);
    }
    times = queue.takeTimes();
  }
  return std::clamp(times["spin64"].micros / (times["spin32"].micros + 1) / 2.5, 1.0, 32.0);
}

Hardware examine(const device::Compiler& compiler) {
  const device::Device& device = *compiler.device;
  Hardware hardware{.units = device.units,
                    .maxThreads = device.maxThreads,
                    .localBytes = static_cast<u32>(std::min<u64>(device.localBytes, 256 << 10)),
                    .memoryBytes = device.memoryBytes / 10 * 9,
                    .maxBufferBytes = device.maxBufferBytes,
                    .fp64 = device.fp64,
                    .cpu = !device.gpu};
  if (!device.gpu) { return hardware; }
  constexpr u32 SMALL = 1024;
  if (device.nvidia) {
    // The driver reports 48 KB, but a static array may be nearly as large as the chip's own memory.
    for (const u32 bytes : {226 << 10, 162 << 10, (99 << 10) - 64, 98 << 10, 94 << 10, 62 << 10}) {
      if (passesProbe(compiler, false, bytes)) {
        hardware.localBytes = bytes;
        break;
      }
    }
    hardware.vendor = Vendor::nvidia;
    hardware.tier = passesProbe(compiler, true, SMALL) ? 80 : 0;
  }
  if (device.fp64) { hardware.fp64Slowness = fp64Slowness(device, buildProbe(compiler, hardware.hasPtx(), SMALL)); }
  return hardware;
}

}  // namespace

Gpu openGpu(const device::Compiler& compiler) {
  static std::mutex mutex;
  static std::map<const device::Device*, Hardware> known;
  const std::scoped_lock lock(mutex);
  if (!known.contains(compiler.device)) {
    known[compiler.device] = device::onDevice([&] { return examine(compiler); });
  }
  return {compiler, known[compiler.device]};
}

}  // namespace gpuowl::gpu
