// A stand-in for libcuda.so.1. Like the driver, it refuses calls from a thread with no current context, and launches
// with more than 48 KB that the function has not asked for. It takes no number from the code under test.

#include "device/stand_in/cuda.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

using namespace gpuowl;

namespace {

constexpr int INVALID_VALUE = 1, OUT_OF_MEMORY = 2, INVALID_CONTEXT = 201, INVALID_PTX = 218, NOT_FOUND = 500,
              NOT_READY = 600, NOT_CAPTURABLE = 900;

CudaStandIn state;
std::map<const char*, size_t> sizes;  // of the allocations

// Behind every handle.
struct Object {
  Object() { ++state.liveHandles; }
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  ~Object() { --state.liveHandles; }

  int failure = 0;                 // a context's
  u32 maxDynamicBytes = 48 << 10;  // a module's, which is its function too
  int queries = 0;                 // an event's
  char* errors = nullptr;          // a link's
  std::string text;
  Object* capture = nullptr;                // the graph that a stream is recording
  std::vector<std::pair<int*, int>> terms;  // a graph's launches
};

struct Config {
  u32 groups, groupsY, groupsZ, threads, threadsY, threadsZ, dynamicBytes;
  Object* stream;
  const int* attributes;  // each an id, padding, and its value
  u32 attributeCount;
};

thread_local Object* current;

int status() { return current == nullptr ? INVALID_CONTEXT : current->failure; }

int statusOfWork() {
  const int failure = state.nextFailure;
  state.nextFailure = 0;
  if (failure == OUT_OF_MEMORY) { return failure; }
  if (failure != 0) { current->failure = failure; }
  return status();
}

int make(Object** handle) {
  if (status() == 0) { *handle = new Object; }
  return status();
}

int destroy(Object* handle) {
  delete handle;
  return 0;
}

int give(auto* to, auto value) {
  *to = value;
  return 0;
}

int copy(void* to, const void* from, size_t bytes) {
  std::memcpy(to, from, bytes);
  return status();
}

int allocate(char** memory, size_t bytes) {
  const int code = statusOfWork();
  if (code != 0) { return code; }
  ++state.liveHandles;
  *memory = new char[bytes];
  state.takenBytes += sizes[*memory] = bytes;
  return 0;
}

int release(const char* memory) {
  --state.liveHandles;
  state.takenBytes -= sizes.extract(memory).mapped();
  delete[] memory;
  return 0;
}

}  // namespace

extern "C" {

CudaStandIn* cudaStandIn() { return &state; }

int cuInit(u32) { return 0; }
int cuGetErrorName(int code, const char** name) {
  return give(name, code == 702 ? "CUDA_ERROR_LAUNCH_TIMEOUT" : nullptr);
}
int cuDeviceGetCount(int* count) { return give(count, state.cards); }
int cuDeviceGet(int* card, int index) { return give(card, index); }
int cuDeviceGetUuid(char* uuid, int card) {
  std::memset(uuid, card, 16);
  return 0;
}
int cuDeviceGetUuid_v2(char* uuid, int card) { return cuDeviceGetUuid(uuid, state.partitioned ? 0x10 + card : card); }
int cuDeviceGetAttribute(u32* value, int attribute, int card) {
  switch (attribute) {
    case 18: return give(value, state.integrated ? 1 : 0);
    case 20: return give(value, state.exclusive ? 3 : 0);
    case 33: return give(value, 0x30 + card);
    case 38: return give(value, 50 << 20);
    case 39: return give(value, 2048);
    case 81: return give(value, CudaStandIn::LOCAL_BYTES_PER_UNIT);
    case 82: return give(value, 65536);
    case 97: return give(value, CudaStandIn::LOCAL_BYTES);
    case 106: return give(value, 32);
    case 111: return give(value, CudaStandIn::RESERVE_BYTES);
    default: return INVALID_VALUE;
  }
}

int cuCtxCreate_v2(Object** context, u32, int card) {
  if (state.refusal != 0) { return state.refusal; }
  ++state.contextsMade;
  state.card = card;
  return give(context, current = new Object);
}
int cuCtxDestroy_v2(Object* context) {
  if (current == context) { current = nullptr; }
  return destroy(context);
}
int cuCtxSetCurrent(Object* context) { return give(&current, context); }

int cuMemGetInfo_v2(size_t* free, size_t* total) {
  *free = state.memoryBytes - std::min(state.takenBytes, state.memoryBytes);
  *total = state.memoryBytes;
  return status();
}
int cuMemAlloc_v2(char** memory, size_t bytes) { return allocate(memory, bytes); }
int cuMemFree_v2(char* memory) { return release(memory); }
int cuMemAllocHost_v2(char** memory, size_t bytes) { return allocate(memory, bytes); }
int cuMemFreeHost(char* memory) { return release(memory); }
int cuMemsetD32Async(u32* to, u32 pattern, size_t count, Object*) {
  std::fill_n(to, count, pattern);
  return status();
}
int cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, Object*) { return copy(to, from, bytes); }
int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, Object*) { return copy(to, from, bytes); }
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, Object*) { return copy(to, from, bytes); }

int cuLinkCreate_v2(u32 count, const int* options, void** values, Object** link) {
  if (make(link) != 0) { return status(); }
  state.maxRegisters = 0;
  for (u32 i = 0; i < count; ++i) {
    if (options[i] == 0) { state.maxRegisters = reinterpret_cast<size_t>(values[i]); }
    if (options[i] == 5) { (*link)->errors = static_cast<char*>(values[i]); }
  }
  return 0;
}
int cuLinkAddData_v2(Object* link, int, const char* ptx, size_t, const char*, u32, int*, void**) {
  link->text = state.ptx = ptx;
  if (link->text.find("texmode") == std::string::npos && link->text.find("typo") == std::string::npos) {
    return status();
  }
  constexpr std::string_view LOG = "ptxas error: unknown symbol\nptxas fatal: aborted";
  LOG.copy(link->errors, LOG.size());
  return INVALID_PTX;
}
int cuLinkComplete(Object* link, const char** cubin, size_t* size) {
  *size = link->text.size();
  return give(cubin, link->text.c_str());
}
int cuLinkDestroy(Object* link) { return destroy(link); }
int cuModuleLoadData(Object** module, const char*) { return make(module); }
int cuModuleUnload(Object* module) { return destroy(module); }
int cuModuleGetFunction(Object** function, Object* module, const char* name) {
  return std::strcmp(name, "add") == 0 ? give(function, module) : NOT_FOUND;
}
int cuFuncGetAttribute(int* value, int attribute, Object*) { return attribute == 1 ? give(value, 0) : INVALID_VALUE; }
int cuFuncSetAttribute(Object* function, int attribute, u32 value) {
  return attribute == 8 && value <= CudaStandIn::LOCAL_BYTES ? give(&function->maxDynamicBytes, value) : INVALID_VALUE;
}
int cuOccupancyMaxActiveBlocksPerMultiprocessor(u32* groups, Object*, u32 threads, size_t bytes) {
  return give(groups, std::min<size_t>({32, 2048 / threads,
                                        CudaStandIn::LOCAL_BYTES_PER_UNIT / (bytes + CudaStandIn::RESERVE_BYTES)}));
}
int cuLaunchKernel(Object* function, u32 groups, u32, u32, u32 threads, u32, u32, u32 bytes, Object* stream,
                   void** arguments, void**) {
  const int code = bytes > function->maxDynamicBytes ? INVALID_VALUE : statusOfWork();
  if (code != 0) { return code; }
  state.groups = groups;
  state.threads = threads;
  state.dynamicBytes = bytes;
  state.dependent = false;
  int *const x = *static_cast<int**>(arguments[0]), term = *static_cast<int*>(arguments[1]);
  if (stream->capture != nullptr) {
    stream->capture->terms.emplace_back(x, term);
  } else if (x != nullptr) {
    *x += term;
  }
  return 0;
}
int cuLaunchKernelEx(const Config* config, Object* function, void** arguments, void** extra) {
  if (config->stream->capture != nullptr && state.isOld) { return NOT_CAPTURABLE; }
  const int code = cuLaunchKernel(function, config->groups, 1, 1, config->threads, 1, 1, config->dynamicBytes,
                                  config->stream, arguments, extra);
  state.dependent = config->attributeCount == 1 && config->attributes[0] == 6 && config->attributes[2] == 1;
  return code;
}

int cuStreamBeginCapture_v2(Object* stream, u32) { return make(&stream->capture); }
int cuStreamEndCapture(Object* stream, Object** graph) { return give(graph, std::exchange(stream->capture, nullptr)); }
int cuGraphDestroy(Object* graph) { return destroy(graph); }
int cuGraphInstantiate_v2(Object** instance, Object* graph, Object**, char*, size_t) {
  if (make(instance) == 0) { (*instance)->terms = graph->terms; }
  return status();
}
int cuGraphExecDestroy(Object* instance) { return destroy(instance); }
int cuGraphLaunch(Object* instance, Object*) {
  for (const auto& [x, term] : instance->terms) { *x += term; }
  return statusOfWork();
}

int cuStreamCreate(Object** stream, u32) { return make(stream); }
int cuStreamDestroy_v2(Object* stream) { return destroy(stream); }
int cuEventCreate(Object** event, u32) { return make(event); }
int cuEventDestroy_v2(Object* event) { return destroy(event); }
int cuEventRecord(Object*, Object*) { return status(); }
int cuEventQuery(Object* event) { return status() == 0 && ++event->queries < 3 ? NOT_READY : status(); }
int cuEventElapsedTime(float* millis, Object*, Object*) { return give(millis, 0.25F); }

int NvCliCompileProgram(const char** sources, u32, const size_t* lengths, const char* options, char**, char** ptx) {
  state.compilerOptions = options;
  ++state.liveHandles;
  *ptx = new char[lengths[0] + 1]();
  std::copy_n(sources[0], lengths[0], *ptx);
  return 0;
}
void NvCliCompiledProgramFree(const char* ptx) {
  --state.liveHandles;
  delete[] ptx;
}
void NvCliCompileLogFree(const char* log) { NvCliCompiledProgramFree(log); }
}
