#include "machine/engines.h"

#include <algorithm>
#include <atomic>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/os.h"
#include "base/text.h"
#include "device/compile_pool.h"
#include "engine/gmp_engine.h"
#include "tune/bench.h"
#include "tune/selftest.h"
#include "tune/tuner.h"

namespace gpuowl::machine {

namespace {

constexpr u64 FIRST_DEVICE_EXPONENT = 5000;

// -use names that are no knobs of a plan: they make the device look smaller than it is.
constexpr std::array<std::string_view, 3> LIMITS{"LOCAL_KB", "MAX_THREADS", "NO_FP64"};

bool isGmp(const EngineOptions& options) { return lowerCase(options.fft) == "gmp"; }

// Rethrows with the flag's name in front.
auto underFlag(std::string_view flag, const auto& parse) {
  try {
    return parse();
  } catch (const InputError& error) { throw InputError(fmt::format("{}: {}", flag, error.what())); }
}

plan::Knobs knobsOf(const EngineOptions& options) {
  plan::Knobs knobs;
  if (options.separateCarry) { knobs = {{plan::Knob::fused, 0}, {plan::Knob::resident, 0}, {plan::Knob::chained, 0}}; }
  if (options.workersOnDevice > 1) { knobs[plan::Knob::resident] = 0; }  // it needs the whole device
  for (const auto& option : options.use) {
    if (option.first == "NO_ASM") {
      knobs[plan::Knob::ptx] = knobs[plan::Knob::resident] = knobs[plan::Knob::chained] = 0;
    } else if (plan::findKnob(option.first) != nullptr) {
      underFlag("-use", [&] { plan::setKnob(knobs, option.first, option.second); });
    }
  }
  return knobs;
}

std::vector<plan::PlanRequest> requestsOf(const EngineOptions& options) {
  std::vector<plan::PlanRequest> requests;
  for (const std::string_view fft : split(options.fft, ',')) {
    requests.push_back(underFlag("-fft", [&] { return plan::parseRequest(fft); }));
    requests.back().knobs = knobsOf(options);
  }
  return requests;
}

void applyLimits(const EngineOptions& options, plan::Hardware& hardware) {
  const auto limit = [&](const std::string& name, u64 least) -> u64 {
    if (!options.use.contains(name)) { return 1 << 20; }
    const auto value = toWhole(options.use.at(name));
    if (!value || *value < least) { throw InputError(fmt::format("-use: {} takes a number from {} up", name, least)); }
    return std::min<u64>(*value, 1 << 20);
  };
  hardware.localBytes = static_cast<u32>(std::min<u64>(hardware.localBytes, limit("LOCAL_KB", 8) << 10));
  hardware.maxThreads = static_cast<u32>(std::min<u64>(hardware.maxThreads, limit("MAX_THREADS", 8)));
  hardware.fp64 = hardware.fp64 && !(options.use.contains("NO_FP64") && limit("NO_FP64", 0) != 0);
  hardware.memoryBytes /= static_cast<u64>(options.workersOnDevice);
  if (options.maxAllocBytes != 0) { hardware.memoryBytes = std::min(hardware.memoryBytes, options.maxAllocBytes); }
}

tune::DeviceSetup setupFor(const EngineOptions& options) {
  if (isGmp(options)) { throw InputError("-fft gmp has no kernels to time or test"); }
  if (device::devices().empty()) {
    throw DeviceError(
        "no OpenCL device was found. Install the driver: for NVIDIA its own (Debian: nvidia-opencl-icd), for AMD ROCm "
        "(rocm-opencl-runtime) or Adrenalin, for Intel intel-opencl-icd; pocl-opencl-icd runs on the CPU");
  }
  const device::Device& device = device::devices().at(options.device.value_or(0));
  if (static std::atomic<bool> noted; !device.gpu && !options.device && !noted.exchange(true)) {
    say("note: there is no GPU, so the kernels run on {}, which is slow", device.name);
  }
  tune::DeviceSetup setup{gpu::openGpu({&device, options.cacheDir, options.dumpDir}), requestsOf(options).front(),
                          options.tuneFile};
  setup.gpu.timeKernels = options.timeKernels;
  applyLimits(options, setup.gpu.hardware);
  return setup;
}

}  // namespace

std::vector<DeviceListing> deviceListings() {
  std::vector<DeviceListing> listings;
  for (const device::Device& device : device::devices()) {
    listings.push_back({device.name,
                        fmt::format("{}, {} MB, {}, driver {}", device.name, device.memoryBytes >> 20,
                                    device.gpu ? "GPU" : "no GPU", device.driver),
                        device.uid, device.pci, device.gpu});
  }
  return listings;
}

bool isKernelOption(const std::string& name) {
  return plan::findKnob(name) != nullptr || name == "NO_ASM" || std::ranges::count(LIMITS, name) != 0;
}

void checkEngineOptions(const EngineOptions& options) {
  plan::Hardware any;
  applyLimits(options, any);
  knobsOf(options);
  if (!isGmp(options)) { requestsOf(options); }
}

std::unique_ptr<EngineSource> enginesFor(const EngineOptions& options, u64 exponent, u64 squarings,
                                         std::optional<u64> iterations) {
  if (isGmp(options) || exponent < FIRST_DEVICE_EXPONENT) { return gmpEngines(exponent); }
  if (requestsOf(options).size() > 1) { throw InputError("-fft: a list of plans is for -bench"); }
  tune::DeviceSetup setup = setupFor(options);
  setup.gpu.timeKernels = false;
  if (iterations && setup.gpu.hardware.cpu) { squarings = std::min(squarings, *iterations); }
  return tune::gpuEngines(setup, exponent, squarings);
}

bool serveAsHelper(const std::vector<std::string>& arguments) {
  if (arguments.size() != 3 || arguments[0] != device::HELPER_FLAG) {
    device::setHelperProgram(os::ownProgram());
    return false;
  }
  if (const auto number = toWhole(arguments[1]); number && *number < device::devices().size()) {
    device::runHelper({&device::devices()[*number], textPath(arguments[2]), {}});
  }
  return true;
}

bool runBench(const EngineOptions& options, const std::vector<u64>& exponents) {
  return tune::bench(setupFor(options), requestsOf(options), exponents);
}

bool runSelftest(const EngineOptions& options) { return tune::selftest(setupFor(options)); }

void runTune(const EngineOptions& options, const std::string& list, const std::filesystem::path& configFile) {
  tune::tune(setupFor(options), list, configFile);
}

}  // namespace gpuowl::machine
