// Launching through CUDA's driver, which alone gives a work-group more than 48 KB of local memory on most NVIDIA cards.
// The kernels are still OpenCL C: the OpenCL driver compiles them to PTX, which CUDA's driver assembles and runs.
#pragma once

#include "device/device.h"

namespace gpuowl::device::cuda {

#ifdef _WIN32
constexpr const char* LIBRARY = "nvcuda.dll";
constexpr const char* COMPILER_LIBRARY = "nvvm64.dll";
#else
constexpr const char* LIBRARY = "libcuda.so.1";
constexpr const char* COMPILER_LIBRARY = "libnvidia-nvvm.so.4";
#endif

// The same card, launched through that library. `translator` must outlive it. Throws DeviceError when the library is
// missing or does not know the card.
Device twinOf(const Device& translator, const std::string& library = LIBRARY,
              const std::string& compilerLibrary = COMPILER_LIBRARY);

// A translator for a card that takes only one context: it calls the compiler of NVIDIA's OpenCL driver directly, and
// can do nothing else. Throws DeviceError when that library is missing.
std::shared_ptr<const Device> bareCompiler(const Description& card, const std::string& library);

struct Api;
std::shared_ptr<Context> connect(std::shared_ptr<const Api> api, int card, const Description& description);

}  // namespace gpuowl::device::cuda
