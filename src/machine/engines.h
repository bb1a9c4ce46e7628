// The functions that Machine replaces, until their callers have moved.
#pragma once

#include "machine/listing.h"
#include "machine/machine.h"

namespace gpuowl::machine {

inline void checkEngineOptions(const EngineOptions& options) { const Machine checked(options); }
inline std::unique_ptr<EngineSource> enginesFor(const EngineOptions& options, u64 exponent, u64 squarings,
                                                std::optional<u64> iterations = {}) {
  return Machine(options).engines(exponent, squarings, iterations);
}
inline bool runBench(const EngineOptions& options, const std::vector<u64>& exponents) {
  return Machine(options).bench(exponents);
}
inline bool runSelftest(const EngineOptions& options) { return Machine(options).selftest(); }
inline void runTune(const EngineOptions& options, const std::string& list, const std::filesystem::path& configFile) {
  Machine(options).tune(list, configFile);
}

}  // namespace gpuowl::machine
