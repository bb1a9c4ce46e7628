#include "tune/selftest.h"

#include <algorithm>

#include "base/errors.h"
#include "base/log.h"
#include "base/stop.h"
#include "device/compile_pool.h"
#include "engine/gmp_engine.h"
#include "engine/known_answer.h"
#include "gpu/gpu_engine.h"

namespace gpuowl::tune {

namespace {

// Whether a Lucas-Lehmer test of this known prime ends in zero, and 3^(2^1000) has the residue that GMP gives.
bool knowsPrime(Engine& engine, Engine& oracle) {
  Reg s = engine.load(4), x = engine.load(3), y = oracle.load(3);
  engine.square(s, engine.exponent() - 3, {1, -2});
  const bool early = engine.read(s) == 0;
  engine.square(s, 1, {1, -2});
  engine.square(x, 1000);
  oracle.square(y, 1000);
  return !early && engine.read(s) == 0 && engine.read(x) == oracle.read(y) && engine.takeHealth().trusted();
}

}  // namespace

bool selftest(const DeviceSetup& setup) {
  constexpr u64 PRIME_EXPONENT = 21701;
  const Hardware& hardware = setup.gpu.hardware;
  std::vector<Plan> plans;
  for (const Arithmetic& arithmetic : arithmetics()) {
    if (setup.request.arithmetic != nullptr && setup.request.arithmetic != &arithmetic) { continue; }
    if (arithmetic.has(Ring::f64) && !hardware.fp64) {
      say("{:<12} skipped: the device has no FP64", arithmetic.name);
      continue;
    }
    const Plan plan = findPlans({&arithmetic, 0, 0, {}, setup.request.knobs}, PRIME_EXPONENT, hardware).front().plan;
    plans.push_back(plan);
    if (!hardware.cpu) { plans.push_back(plain(plan)); }
  }
  std::vector<device::ProgramText> texts;
  for (const Plan& plan : plans) {
    std::ranges::move(gpu::programTexts(setup.gpu, plan, PRIME_EXPONENT), std::back_inserter(texts));
  }
  device::compileAhead(setup.gpu.compiler, texts);

  size_t failures = 0;
  for (const Plan& plan : plans) {
    std::string outcome;
    try {
      const auto engine = gpu::makeGpuEngine(setup.gpu, plan, PRIME_EXPONENT);
      outcome = passesKnownAnswer(*engine) && knowsPrime(*engine, *makeGmpEngine(PRIME_EXPONENT))
                    ? "OK"
                    : "FAILED: a wrong answer";
    } catch (const DeviceError& error) { outcome = fmt::format("FAILED: {}", error.what()); } catch (const Stopped&) {
      return failures == 0;
    }
    failures += outcome == "OK" ? 0 : 1;
    say("{:<12} {} {}", plan.arithmetic->name, outcome, plan.spec());
  }
  say("self-test on {}: {} of {} plans passed", setup.gpu.device().name, plans.size() - failures, plans.size());
  return failures == 0;
}

}  // namespace gpuowl::tune
