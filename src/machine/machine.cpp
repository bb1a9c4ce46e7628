#include "machine/machine.h"

#include <algorithm>

#include "base/errors.h"
#include "base/os.h"
#include "device/compile_pool.h"
#include "engine/gmp_engine.h"
#include "machine/opening.h"
#include "trial/trial.h"
#include "tune/bench.h"
#include "tune/selftest.h"
#include "tune/tuner.h"

namespace gpuowl::machine {

namespace {

constexpr u64 FIRST_DEVICE_EXPONENT = 5000;

}  // namespace

struct Machine::State {
  explicit State(const EngineOptions& typed) : options(typed), wishes(typed) {}

  const tune::DeviceSetup& setup() {
    if (wishes.gmp) { throw InputError("-fft gmp has no kernels to time or test"); }
    if (!opened) { opened = {openDevice(options, wishes), wishes.requests.front(), options.tuneFile}; }
    return *opened;
  }

  EngineOptions options;
  Wishes wishes;
  std::optional<tune::DeviceSetup> opened;
};

Machine::Machine(const EngineOptions& options) : state(std::make_unique<State>(options)) {}
Machine::Machine(Machine&&) noexcept = default;
Machine::~Machine() = default;

std::unique_ptr<EngineSource> Machine::engines(u64 exponent, u64 squarings, std::optional<u64> iterations) {
  if (!usesDevice() || exponent < FIRST_DEVICE_EXPONENT) { return gmpEngines(exponent, state->options.maxAllocBytes); }
  if (state->wishes.requests.size() > 1) { throw InputError("-fft: a list of plans is for -bench"); }
  const tune::DeviceSetup& setup = state->setup();
  if (iterations && setup.gpu.hardware.cpu) { squarings = std::min(squarings, *iterations); }
  return tune::gpuEngines(setup, exponent, squarings);
}

bool Machine::usesDevice() const { return !state->wishes.gmp; }

gpu::Gpu Machine::gpu() {
  gpu::Gpu gpu = state->setup().gpu;
  if (state->wishes.noAssembly) { gpu.hardware.tier = 0; }
  return gpu;
}

trial::Card Machine::card() {
  const gpu::Gpu whole = gpu();
  return {whole.compiler, whole.hardware};
}

bool Machine::bench(const std::vector<u64>& exponents) {
  tune::DeviceSetup setup = state->setup();
  setup.gpu.timeKernels = state->options.timeKernels;
  const bool passed = tune::bench(setup, state->wishes.requests, exponents);
  return (!exponents.empty() || !state->options.fft.empty() || trial::bench(card(), trial::WAVEFRONT)) && passed;
}

bool Machine::benchTrial(const Task& task) {
  trial::checkTask(task);
  return trial::bench(card(), trial::rangeOf(task));
}

bool Machine::selftest() {
  const bool passed = tune::selftest(state->setup());
  return (!state->options.fft.empty() || trial::selftest(card())) && passed;
}

void Machine::tune(const std::string& list, const std::filesystem::path& configFile) {
  tune::tune(state->setup(), list, configFile);
}

void releaseDevices() { device::releaseDevices(); }

bool serveAsHelper(const std::vector<std::string>& arguments) {
  device::setHelperProgram(os::ownProgram());
  return device::serveAsHelper(arguments);
}

}  // namespace gpuowl::machine
