#include "machine/machine.h"

#include <algorithm>
#include <bit>

#include "base/errors.h"
#include "base/log.h"
#include "base/monitor.h"
#include "base/os.h"
#include "device/compile_pool.h"
#include "engine/gmp_engine.h"
#include "gpu/source.h"
#include "machine/batches.h"
#include "machine/opening.h"
#include "trial/trial.h"
#include "tune/bench.h"
#include "tune/choose.h"
#include "tune/selftest.h"
#include "tune/tuner.h"

namespace gpuowl::machine {

struct Machine::State {
  explicit State(const EngineOptions& typed)
      : options(typed),
        wishes(typed),
        store(typed.timingsFolder, typed.storeTimings),
        searchers(typed.isGmp() ? nullptr : std::function<trial::Card()>([this] { return card(); })) {}

  const tune::DeviceSetup& setup() {
    if (options.isGmp()) { throw InputError("-fft gmp has no kernels to time or test"); }
    if (opened) { return *opened; }
    const DeviceCall call(DeviceCall::OPENING);
    const FullSpeed timed;
    opened = {openDevice(options, wishes), wishes.requests.front(), wishes.limits()};
    return *opened;
  }

  const tune::DeviceSetup& setupOfOnePlan() {
    if (wishes.requests.size() > 1) { throw InputError("-fft: a list of plans is for -bench"); }
    return setup();
  }

  trial::Card card() {
    gpu::Gpu gpu = setup().gpu;
    if (wishes.noAssembly()) { gpu.hardware.tier = 0; }
    return {gpu.compiler, gpu.hardware};
  }

  EngineOptions options;
  Wishes wishes;
  tune::PlanStore store;
  std::optional<tune::DeviceSetup> opened;
  trial::SearcherSource searchers;
};

Machine::Machine(const EngineOptions& options) : state(std::make_unique<State>(options)) {}
Machine::Machine(Machine&&) noexcept = default;
Machine::~Machine() = default;

std::unique_ptr<EngineSource> Machine::engines(Modulus modulus, u64 squarings, std::optional<u64> iterations) {
  const u64 exponent = modulus.exponent;
  if (!usesDevice() || exponent < tune::FIRST_DEVICE_EXPONENT) {
    return gmpEngines(modulus, state->options.maxAllocBytes);
  }
  const FullSpeed timed;
  const tune::DeviceSetup& setup = state->setupOfOnePlan();
  if (iterations && setup.gpu.hardware.cpu) { squarings = std::min(squarings, *iterations); }
  return gpu::gpuEngines(setup.gpu, tune::choosePlan(setup, state->store, exponent, squarings), modulus,
                         setup.request.knobs);
}

std::unique_ptr<EngineSource> Machine::batchEngines(Modulus modulus) {
  if (!usesDevice() || modulus.exponent < FIRST_BATCH_EXPONENT) { return engines(modulus, 0); }
  return withBatches(state->setupOfOnePlan(), modulus, [this, modulus] { return engines(modulus, 0); });
}

std::vector<std::pair<std::string_view, std::unique_ptr<EngineSource>>> Machine::batchEnginesOfEachType(
    Modulus modulus) {
  std::vector<std::pair<std::string_view, std::unique_ptr<EngineSource>>> sources;
  tune::DeviceSetup setup = state->setup();
  const plan::PlanRequest asked = setup.request;
  for (const plan::Arithmetic& type : plan::arithmetics()) {
    if (asked.arithmetic != nullptr && asked.arithmetic != &type) { continue; }
    if (type.has(plan::Ring::f64) && !setup.gpu.hardware.fp64) { continue; }
    setup.request = {&type, 0, 0, {}, asked.knobs};
    sources.emplace_back(type.name, withBatches(setup, modulus, [modulus] { return gmpEngines(modulus); }));
  }
  return sources;
}

bool Machine::usesDevice() const { return !state->options.isGmp(); }

bool Machine::isGpu() { return usesDevice() && !state->setup().gpu.hardware.cpu; }

// A squaring takes some microseconds however small it is, in which a unit could square this many bits.
u32 Machine::betterWorkers(Modulus modulus) {
  constexpr u64 BITS_PER_UNIT = 60'000, LEAST_GAIN = 4, MOST_WORKERS = 16;
  if (modulus.exponent < tune::FIRST_DEVICE_EXPONENT || !isGpu()) { return 0; }
  const u64 atOnce = std::min(BITS_PER_UNIT * state->setup().gpu.hardware.units / modulus.exponent, MOST_WORKERS);
  return atOnce >= LEAST_GAIN * state->options.workersOnDevice ? std::bit_ceil(static_cast<u32>(atOnce)) : 0;
}

trial::SearcherSource& Machine::searchers() { return state->searchers; }

bool Machine::bench(const std::vector<Modulus>& numbers) {
  const FullSpeed timed;
  tune::DeviceSetup setup = state->setup();
  setup.gpu.timeKernels = state->options.timeKernels;
  const tune::Benchmark benchmark = tune::bench(setup, state->store, state->wishes.requests, numbers);
  const bool trialPassed =
      !numbers.empty() || !state->options.fft.empty() || trial::bench(state->card(), trial::WAVEFRONT);
  say("To tell the project how this card does, paste these lines:\n{}", benchmark.report);
  return benchmark.passed && trialPassed;
}

bool Machine::benchTrial(const Task& task) {
  trial::checkTask(task);
  const FullSpeed timed;
  return trial::bench(state->card(), trial::rangeOf(task));
}

bool Machine::selftest() {
  const FullSpeed timed;
  const bool passed = tune::selftest(state->setup(), state->store);
  return (!state->options.fft.empty() || trial::selftest(state->card())) && passed;
}

void Machine::tune(const std::string& list, const std::filesystem::path& configFile) {
  const FullSpeed timed;
  const tune::DeviceSetup& setup = state->setupOfOnePlan();
  tune::tune(setup, state->store, tune::parseRange(list, setup), configFile);
}

void releaseDevices() {
  const DeviceCall call;
  device::releaseDevices();
}

void onProcessRefused(std::function<void()> handler) { device::onProcessRefused(std::move(handler)); }

bool serveAsHelper(const std::vector<std::string>& arguments) { return device::serveAsHelper(arguments); }

void allowHelpers() { device::setHelperProgram(os::ownProgram()); }

}  // namespace gpuowl::machine
