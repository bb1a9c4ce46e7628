#include "trial/card.h"

#include "base/errors.h"
#include "base/log.h"
#include "base/stop.h"
#include "run/settings.h"
#include "trial/known.h"
#include "trial/sweep.h"

namespace gpuowl::trial {

bool selftest(const Card& card) {
  std::vector<Method> methods;
  const auto add = [&](u32 bits, Fallback fallback) -> Method& {
    return methods.emplace_back(deviceMethods({WAVEFRONT.modulus, bits - 1, bits}, card.hardware, fallback).back());
  };
  for (const u32 bits : {81, 86, 95}) { add(bits, Fallback::integer); }  // the top of each form in montgomery.cl
  for (const u32 bits : {LEAST_QUICK_BITS, MOST_MIXED_BITS - 1, MOST_MIXED_BITS + 1}) {  // each form in FP64
    if (card.hardware.fp64) { add(bits, Fallback::none).arithmetic = KernelKind::barrett; }
  }
  if (!card.hardware.cpu) { add(WAVEFRONT.highBits, Fallback::plain); }

  size_t passes = 0;
  for (const Method& method : methods) {
    throwIfStopped();
    std::string outcome;
    try {
      const auto kernels = loadKernels(method, card.compiler);
      const bool finds = findsKnownFactor(method, kernels, false) && findsKnownFactor(method, kernels, true);
      outcome = finds ? "OK" : "FAILED: a known factor was missed";
    } catch (const DeviceError& error) { outcome = fmt::format("FAILED: {}", error.what()); }
    passes += outcome == "OK" ? 1 : 0;
    say("{:<12} {} {}", "TF", outcome, method.name());
  }
  say("self-test on {}: {} of {} kernels for trial factoring passed", card.compiler.device->name, passes,
      methods.size());
  return passes == methods.size();
}

bool bench(const Card& card, const Range& range) {
  constexpr double FEWEST_TIMED_CANDIDATES = 20'000;  // in a class
  if (candidatesPerClass(range) < FEWEST_TIMED_CANDIDATES) {
    throw InputError("-bench: that range is too small to time");
  }
  const Method method = deviceMethods(range, card.hardware, Fallback::none).back();
  std::vector<std::unique_ptr<Searcher>> searchers;
  Searcher& searcher = *searchers.emplace_back(deviceSearcher(method, loadKernels(method, card.compiler)));
  searcher.awaitOwnProgram();
  searcher.start(
      {1, {{.shift = 0, .start = 1, .length = 1, .tested = 0}}})();  // some drivers finish compiling only now
  Sweep sweep(std::move(searchers), 0, *run::plainSupervisor());
  const std::string task =
      fmt::format("trial factoring {} from 2^{} to 2^{}", range.modulus, range.lowBits, range.highBits);
  for (const Stopwatch clock; clock.seconds() < (card.hardware.cpu ? 0.3 : 3) && !sweep.done(); throwIfStopped()) {
    if (!sweep.advance()) {
      say("{} failed its check", task);
      return false;
    }
  }
  const double candidates = candidatesPerClass(range) * static_cast<double>(classesOf(range.modulus).size());
  say("{}: {} with {}", task, paceText(ghzDays(range), candidates / sweep.speed()), method.name());
  return true;
}

}  // namespace gpuowl::trial
