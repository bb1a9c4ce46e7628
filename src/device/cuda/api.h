// The part of CUDA's driver API that we call. Its library comes with NVIDIA's driver and is opened at run time, so
// neither building nor running needs the toolkit. The numbers are those of the API's binary interface.
#pragma once

#include <array>
#include <atomic>
#include <string>

#include "base/types.h"

namespace gpuowl::device::cuda {

using Status = int;
using Handle = void*;  // of a context, a module, a function, a stream, a graph, an event or a link
using Address = u64;   // in device memory

namespace status {
constexpr Status SUCCESS = 0, OUT_OF_MEMORY = 2, NOT_READY = 600;
}

enum class DeviceAttribute {
  integrated = 18,
  computeMode = 20,
  pciBus = 33,
  cacheBytes = 38,
  threadsPerUnit = 39,
  localBytesPerUnit = 81,
  registersPerUnit = 82,
  localBytes = 97,  // when a kernel asks for it
  groupsPerUnit = 106,
  localReserveBytes = 111,
};
enum class FunctionAttribute { staticLocalBytes = 1, maxDynamicLocalBytes = 8 };
enum class JitOption { maxRegisters = 0, infoLog = 3, infoLogBytes = 4, errorLog = 5, errorLogBytes = 6, verbose = 12 };
constexpr int JIT_INPUT_PTX = 1, MODE_EXCLUSIVE_PROCESS = 3;
constexpr u32 CONTEXT_BLOCKING_SYNC = 4, STREAM_NON_BLOCKING = 1, EVENT_DISABLE_TIMING = 2, CAPTURE_RELAXED = 2;

// Lets a launch start once every work-group of the launch before has allowed it, or has ended.
struct DependentLaunch {
  u64 id = 6;
  std::array<u64, 8> value{1};
};
struct LaunchConfig {
  std::array<u32, 3> groups, threads;
  u32 dynamicLocalBytes;
  Handle stream;
  const DependentLaunch* attributes;
  u32 attributeCount;
};

// The address of a function. Throws DeviceError when the library or the function is missing.
void* findFunction(const std::string& library, const char* name);

template <typename... Parameters>
struct Function {
  Function(const std::string& library, const char* symbol)
      : name(symbol), call(reinterpret_cast<Status (*)(Parameters...)>(findFunction(library, symbol))) {}

  const char* name;
  Status (*call)(Parameters...);
};

// Only newer drivers have cuLaunchKernelEx, as do all whose cards can use it. Its last three parameters are launch's.
using ConfiguredLaunch = Function<const LaunchConfig*, Handle, void**, void**>;

struct Api {
  std::string library;

  Function<u32> init{library, "cuInit"};
  Function<Status, const char**> errorName{library, "cuGetErrorName"};
  Function<int*> deviceCount{library, "cuDeviceGetCount"};
  Function<int*, int> deviceAt{library, "cuDeviceGet"};
  Function<int*, DeviceAttribute, int> deviceAttribute{library, "cuDeviceGetAttribute"};

  Function<Handle*, u32, int> createContext{library, "cuCtxCreate_v2"};
  Function<Handle> destroyContext{library, "cuCtxDestroy_v2"};
  Function<Handle> setContext{library, "cuCtxSetCurrent"};

  Function<size_t*, size_t*> freeAndTotalBytes{library, "cuMemGetInfo_v2"};
  Function<Address*, size_t> allocate{library, "cuMemAlloc_v2"};
  Function<Address> free{library, "cuMemFree_v2"};
  Function<void**, size_t> allocatePinned{library, "cuMemAllocHost_v2"};
  Function<void*> freePinned{library, "cuMemFreeHost"};
  Function<Address, u32, size_t, Handle> fill{library, "cuMemsetD32Async"};
  Function<Address, Address, size_t, Handle> copy{library, "cuMemcpyDtoDAsync_v2"};
  Function<Address, const void*, size_t, Handle> write{library, "cuMemcpyHtoDAsync_v2"};
  Function<void*, Address, size_t, Handle> read{library, "cuMemcpyDtoHAsync_v2"};

  Function<u32, JitOption*, void**, Handle*> createLink{library, "cuLinkCreate_v2"};
  Function<Handle, int, void*, size_t, const char*, u32, JitOption*, void**> addToLink{library, "cuLinkAddData_v2"};
  Function<Handle, void**, size_t*> completeLink{library, "cuLinkComplete"};
  Function<Handle> destroyLink{library, "cuLinkDestroy"};
  Function<Handle*, const void*> loadModule{library, "cuModuleLoadData"};
  Function<Handle> unloadModule{library, "cuModuleUnload"};
  Function<Handle*, Handle, const char*> moduleFunction{library, "cuModuleGetFunction"};
  Function<int*, FunctionAttribute, Handle> functionAttribute{library, "cuFuncGetAttribute"};
  Function<Handle, FunctionAttribute, int> setFunctionAttribute{library, "cuFuncSetAttribute"};
  Function<int*, Handle, int, size_t> occupancy{library, "cuOccupancyMaxActiveBlocksPerMultiprocessor"};
  // The function, groups in three dimensions, threads likewise, dynamic local bytes, the stream, the arguments, null.
  Function<Handle, u32, u32, u32, u32, u32, u32, u32, Handle, void**, void**> launch{library, "cuLaunchKernel"};

  Function<Handle*, u32> createStream{library, "cuStreamCreate"};
  Function<Handle> destroyStream{library, "cuStreamDestroy_v2"};
  Function<Handle, u32> beginCapture{library, "cuStreamBeginCapture_v2"};
  Function<Handle, Handle*> endCapture{library, "cuStreamEndCapture"};
  Function<Handle> destroyGraph{library, "cuGraphDestroy"};
  Function<Handle*, Handle, Handle*, char*, size_t> instantiateGraph{library, "cuGraphInstantiate_v2"};
  Function<Handle> destroyGraphInstance{library, "cuGraphExecDestroy"};
  Function<Handle, Handle> launchGraph{library, "cuGraphLaunch"};
  Function<Handle*, u32> createEvent{library, "cuEventCreate"};
  Function<Handle> destroyEvent{library, "cuEventDestroy_v2"};
  Function<Handle, Handle> recordEvent{library, "cuEventRecord"};
  Function<Handle> queryEvent{library, "cuEventQuery"};
  Function<float*, Handle, Handle> millisBetween{library, "cuEventElapsedTime"};

  mutable std::atomic<bool> hasLostContext = false;

  // As in "cuInit failed with CUDA_ERROR_NO_DEVICE".
  [[nodiscard]] std::string failure(const char* function, Status code) const;
};

}  // namespace gpuowl::device::cuda
