#include "device/cuda/context.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "device/cuda/cuda.h"

namespace gpuowl::device::cuda {

namespace {

// After these the context is useless. The first are a kernel's own faults, such as a bad address. The others are the
// driver's or the card's: shut down, unavailable, gone, bad memory, a contained fault, a watchdog's timeout, a reset,
// a failed launch, ended by MPS, a fault of an external device, unknown.
constexpr std::array KERNEL_FAULTS{700, 710, 714, 715, 716, 717, 718, 721};
constexpr std::array DEVICE_FAULTS{4, 46, 100, 214, 226, 702, 709, 719, 810, 911, 999};

bool isFatal(Status code) {
  return std::ranges::count(KERNEL_FAULTS, code) + std::ranges::count(DEVICE_FAULTS, code) != 0;
}

}  // namespace

CudaContext::CudaContext(std::shared_ptr<const Api> driver, int card, Description description)
    : library(std::move(driver)), api(*library), device(std::move(description)) {
  const Status code = api.createContext.call(&handle, CONTEXT_BLOCKING_SYNC, card);
  if (api.hasLostContext && isFatal(code)) { throw ProcessRefused(api.failure(api.createContext.name, code)); }
  check(api.createContext.name, code);
}

CudaContext::~CudaContext() {
  for (const KeptStream& kept : streams) { std::ignore = attempt(api.destroyStream, kept.handle); }
  api.destroyContext.call(handle);
}

void CudaContext::check(const char* function, Status code) {
  if (code == status::SUCCESS) { return; }
  const std::string what = api.failure(function, code);
  if (code == status::OUT_OF_MEMORY) { throw OutOfDeviceMemory(what); }
  if (isFatal(code)) { lost = true; }
  if (isFatal(code) && handle != nullptr) { api.hasLostContext = true; }
  if (std::ranges::count(DEVICE_FAULTS, code) != 0) {
    throw DeviceLost(what + " (the device was reset or has failed)");
  }
  throw DeviceError(what);
}

// A full card does not always refuse memory. Windows' driver spills to the host, where kernels crawl, and on an
// integrated GPU the host freezes. So we refuse, but not the first quarter of the memory, up to 4 GB: a test needs that
// to run at all, and the system may well make room for it.
void CudaContext::checkRoomFor(u64 bytes) {
  if (heldBytes + bytes <= std::min(device.memoryBytes / 4, u64{4} << 30)) { return; }
  size_t free = 0, total = 0;
  call(api.freeAndTotalBytes, &free, &total);
  if (const u64 margin = total / 32; bytes + margin > free) {
    throw OutOfDeviceMemory(fmt::format("the device has only {} MB of memory free", free >> 20));
  }
}

Buffer CudaContext::allocate(u64 bytes) {
  checkRoomFor(bytes);
  Address address = 0;
  call(api.allocate, &address, bytes);
  heldBytes += bytes;
  const auto free = [self = shared_from_this(), address, bytes](void*) {
    self->attempt(self->api.free, address);
    self->heldBytes -= bytes;
  };
  return {std::make_shared<CudaMemory>(std::shared_ptr<void>(nullptr, free), address), bytes};
}

std::shared_ptr<void> CudaContext::allocatePinned(u64 bytes) {
  void* memory = nullptr;
  call(api.allocatePinned, &memory, bytes);
  return owned(memory, api.freePinned);
}

std::shared_ptr<Context> connect(std::shared_ptr<const Api> api, int card, const Description& description) {
  return std::make_shared<CudaContext>(std::move(api), card, description);
}

}  // namespace gpuowl::device::cuda
