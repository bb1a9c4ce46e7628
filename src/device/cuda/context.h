// The driver seam on CUDA: what its context, programs and streams share.
#pragma once

#include <mutex>
#include <vector>

#include "device/cuda/api.h"
#include "device/device.h"

namespace gpuowl::device::cuda {

struct CudaContext : Context, std::enable_shared_from_this<CudaContext> {
  CudaContext(std::shared_ptr<const Api> driver, int card, Description description);
  ~CudaContext() override;

  Buffer allocate(u64 bytes) override;
  std::shared_ptr<void> allocatePinned(u64 bytes) override;
  std::unique_ptr<Stream> stream(bool timed) override;
  std::shared_ptr<Program> compile(const ProgramText& text, u32 tier) override;
  std::shared_ptr<Program> load(const std::string& binary, const ProgramText& text) override;

  // The driver acts on the calling thread's current context.
  template <typename... Parameters>
  Status attempt(const Function<Parameters...>& function, std::type_identity_t<Parameters>... arguments) const {
    const Status code = api.setContext.call(handle);
    return code != status::SUCCESS ? code : function.call(arguments...);
  }
  template <typename... Parameters>
  void call(const Function<Parameters...>& function, std::type_identity_t<Parameters>... arguments) {
    check(function.name, attempt(function, arguments...));
  }
  void check(const char* function, Status code);
  void checkRoomFor(u64 bytes);
  std::shared_ptr<void> borrowStream();  // the borrower must keep this context alive

  // A handle that `destroy` ends, and that keeps this context alive until then.
  std::shared_ptr<void> owned(Handle made, const Function<Handle>& destroy) {
    return {made, [self = shared_from_this(), &destroy](Handle old) { self->attempt(destroy, old); }};
  }

  std::shared_ptr<const Api> library;
  const Api& api;
  Description device;
  Handle handle = nullptr;
  std::atomic<u64> heldBytes = 0;

  struct KeptStream {
    Handle handle;
    std::weak_ptr<void> borrower;
  };
  std::mutex streamsMutex;
  std::vector<KeptStream> streams;  // the oldest first
};
using Owner = std::shared_ptr<CudaContext>;

struct CudaMemory : Memory {
  CudaMemory(std::shared_ptr<void> allocation, Address start) : whole(std::move(allocation)), address(start) {}

  std::shared_ptr<Memory> part(u64 offset, u64 /*bytes*/) override {
    return std::make_shared<CudaMemory>(whole, address + offset);
  }
  [[nodiscard]] u64 start() const override { return address; }

  std::shared_ptr<void> whole;
  Address address;
};

struct CudaKernel : Kernel {
  using Kernel::Kernel;
  std::shared_ptr<void> module;
  Handle function = nullptr;
  u32 dynamicBytes = 0;
};

}  // namespace gpuowl::device::cuda
