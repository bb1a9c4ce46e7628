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
    return methods.emplace_back(deviceMethods({WAVEFRONT.exponent, bits - 1, bits}, card.hardware, fallback).back());
  };
  for (const u32 bits : {81, 86, 95}) { add(bits, Fallback::integer); }  // the top of each form in montgomery.cl
  if (card.hardware.fp64) { add(WAVEFRONT.highBits, Fallback::none).arithmetic = KernelKind::barrett; }
  if (!card.hardware.cpu) { add(WAVEFRONT.highBits, Fallback::plain); }

  size_t passes = 0;
  for (const Method& method : methods) {
    throwIfStopped();
    std::string outcome;
    try {
      outcome = findsKnownFactor(method, card.compiler) ? "OK" : "FAILED: a known factor was missed";
    } catch (const DeviceError& error) { outcome = fmt::format("FAILED: {}", error.what()); }
    passes += outcome == "OK" ? 1 : 0;
    say("{:<12} {} {}", "TF", outcome, method.name());
  }
  say("self-test on {}: {} of {} kernels for trial factoring passed", card.compiler.device->name, passes,
      methods.size());
  return passes == methods.size();
}

bool bench(const Card& card, const Range& range) {
  if (!worthDevice(range)) { throw InputError("-bench: that range is too small to time"); }
  const Method method = deviceMethods(range, card.hardware, Fallback::none).back();
  std::vector<std::unique_ptr<Searcher>> searchers;
  searchers.push_back(deviceSearcher(method, card.compiler));
  Sweep sweep(std::move(searchers), 0, *run::plainSupervisor());
  const std::string task =
      fmt::format("trial factoring {} from 2^{} to 2^{}", range.exponent, range.lowBits, range.highBits);
  for (const Stopwatch clock; clock.seconds() < (card.hardware.cpu ? 0.3 : 3) && !sweep.done(); throwIfStopped()) {
    if (!sweep.advance()) {
      say("{} failed its check", task);
      return false;
    }
  }
  const double candidates = candidatesPerClass(range) * static_cast<double>(classesOf(range.exponent).size());
  say("{}: {} with {}", task, paceText(ghzDays(range), candidates / sweep.speed()), method.name());
  return true;
}

}  // namespace gpuowl::trial
