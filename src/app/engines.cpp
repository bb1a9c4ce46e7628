#include "app/engines.h"

#include "base/errors.h"
#include "engine/gmp_engine.h"

std::vector<DeviceListing> deviceListings() { return {}; }
bool isKernelOption(const std::string& /*name*/) { return false; }
void checkEngineOptions(const EngineOptions& /*options*/) {}

std::unique_ptr<EngineSource> enginesFor(const EngineOptions& /*options*/, u64 exponent, u64 /*squarings*/) {
  return gmpEngines(exponent);
}

bool runBench(const EngineOptions&, const std::vector<u64>&) { throw DeviceError("no device"); }
bool runSelftest(const EngineOptions&) { throw DeviceError("no device"); }
void runTune(const EngineOptions&, const std::string&, const std::filesystem::path&) { throw DeviceError("no device"); }
