#include "gpu/staging.h"

#include <algorithm>

#include "device/queue.h"

namespace gpuowl::gpu {

Staging::Staging(const device::Device& device, u64 bytes)
    : queue(device.context(), device.handle()),
      buffer(device.context(), CL_MEM_ALLOC_HOST_PTR, bytes),
      memory(queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes)) {}

Staging::~Staging() {
  if (transfer() != nullptr) { clWaitForEvents(1, &transfer()); }
  clEnqueueUnmapMemObject(queue(), buffer(), memory, 0, nullptr, nullptr);
  clFinish(queue());
}

std::shared_ptr<Staging> StagingPool::borrow() {
  auto free = std::ranges::find_if(all, [](const auto& staging) { return !staging->lent; });
  if (free == all.end()) { free = all.insert(free, std::make_shared<Staging>(device, bytes)); }
  if ((*free)->transfer() != nullptr) { device::sleepUntil((*free)->transfer); }
  (*free)->lent = true;
  return {free->get(), [owner = *free](Staging* staging) { staging->lent = false; }};
}

}  // namespace gpuowl::gpu
