#include "tune/bench.h"

#include "base/log.h"
#include "tune/timing.h"

namespace gpuowl::tune {

bool bench(const DeviceSetup& setup, const std::vector<PlanRequest>& requests, std::vector<u64> exponents) {
  if (exponents.empty()) {
    exponents = setup.gpu.hardware.cpu ? std::vector<u64>{110503, 1257787}
                                       : std::vector<u64>{6972593, 20996011, 82589933, 136279841, 332220523};
  }
  say("{}, driver {}", setup.gpu.device().name, setup.gpu.device().driver);
  say("{:>10} {:>10} {:>6} {:>10} {:>9} {:>16}  plan", "exponent", "words", "bpw", "us/it", "round-off",
      fmt::format("res64 at {}", TRIAL_SQUARINGS));
  bool passed = true;
  for (const u64 exponent : exponents) {
    std::vector<Plan> plans;
    for (const PlanRequest& request : requests) {
      plans.push_back(choosePlan({setup.gpu, request, setup.tuneFile}, exponent, 0));
    }
    Trials(setup.gpu, exponent, true).run(plans, 1, [&](const Trial& trial) {
      const Plan& plan = trial.plan;
      passed = passed && trial.failure.empty();
      if (!trial.failure.empty()) { return say("{:>10} {} failed: {}", exponent, plan.spec(), trial.failure); }
      say("{:>10} {:>10} {:>6.3f} {:>10.2f} {:>9.4f} {:016x}  {}", exponent, plan.words(), plan.bitsPerWord(exponent),
          trial.micros, trial.roundOff, trial.res64, plan.spec());
      for (const auto& [kernel, micros] : trial.kernelMicros) { say("{:>28} {:>10.2f}", kernel, micros); }
    });
  }
  return passed;
}

}  // namespace gpuowl::tune
