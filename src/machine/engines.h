// The only place that chooses an engine, and the commands that measure them.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace gpuowl::machine {

struct DeviceListing {
  std::string name;
  std::string description;  // one line for -h: name, memory, driver
  std::string uid;          // empty when the driver gives none
  std::string pci;          // "0000:3b:00.0", or empty
  bool gpu = false;
};

// GPUs first. Empty with no OpenCL driver.
std::vector<DeviceListing> deviceListings();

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
  std::filesystem::path tuneFile;          // empty remembers no timings
};

bool isKernelOption(const std::string& name);

// Throws InputError for a malformed -fft or -use value, before any task is taken.
void checkEngineOptions(const EngineOptions& options);

// A task of many `squarings` is worth a few seconds of timing. On a GPU that holds even if this run stops after
// `iterations`, so that a trial shows the task's real speed. Every engine has passed a known-answer check of all its
// kernels. Throws InputError when this exponent cannot run with these options.
std::unique_ptr<EngineSource> enginesFor(const EngineOptions& options, u64 exponent, u64 squarings,
                                         std::optional<u64> iterations = {});

// True, once the work is done, when another copy started this one to compile kernels. Otherwise this one may do so.
bool serveAsHelper(const std::vector<std::string>& arguments);

// -bench: with no exponents, a standard set. False when a residue was wrong.
bool runBench(const EngineOptions& options, const std::vector<u64>& exponents);
// -selftest. False when it failed.
bool runSelftest(const EngineOptions& options);
// -tune, with its comma list.
void runTune(const EngineOptions& options, const std::string& list, const std::filesystem::path& configFile);

}  // namespace gpuowl::machine
