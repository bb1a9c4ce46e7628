// The flags that concern a device and its plans, as the user typed them.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "base/types.h"

namespace gpuowl::machine {

struct EngineOptions {
  std::optional<std::size_t> device;       // index into deviceListings(); unset picks the first
  std::string fft;                         // -fft; empty leaves the choice to us
  std::map<std::string, std::string> use;  // -use, only names that isKernelOption() knows
  bool separateCarry = false;              // -carry long
  u64 maxAllocBytes = 0;                   // -maxAlloc, per worker; 0 is most of the device
  int workersOnDevice = 1;                 // they share its memory
  bool timeKernels = false;                // -time
  std::filesystem::path dumpDir;           // -dump: kernel sources and binaries go there
  std::filesystem::path cacheDir;          // empty keeps no kernels on disk
  std::filesystem::path tuneFile;          // empty recalls no timings
  bool storeTimings = true;                // false only reads them
};

bool isKernelOption(const std::string& name);

}  // namespace gpuowl::machine
