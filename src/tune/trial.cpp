#include "tune/trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/errors.h"
#include "base/stop.h"
#include "base/stopwatch.h"
#include "gpu/known_answer.h"

namespace {

// Returns the seconds that they took.
double timeSquarings(Engine& engine, Reg& x, u64 count, Health& health) {
  const Stopwatch watch;
  engine.square(x, count);
  const Health seen = engine.takeHealth();
  health = {std::max(health.roundOff, seen.roundOff), health.stalled || seen.stalled};
  return watch.seconds();
}

// False when a stop was requested first.
bool awaitBuilds(const std::vector<PendingProgram>& builds) {
  for (const PendingProgram& build : builds) {
    while (!stopRequested() && build.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {}
  }
  return !stopRequested();
}

}  // namespace

Trial Trials::measure(const Plan& plan, double seconds) {
  Trial trial;
  trial.plan = plan;
  try {
    const auto engine = makeGpuEngine(gpu, plan, exponent, reference && !watched);
    if (!reference && !passesKnownAnswer(*engine)) { throw DeviceError("it failed the known-answer check"); }
    Reg x = engine->load(3);
    Health health;
    timeSquarings(*engine, x, TRIAL_SQUARINGS - 8, health);
    const double guess = timeSquarings(*engine, x, 8, health) / 8;
    trial.res64 = engine->res64(x);
    if (trial.res64 != reference.value_or(trial.res64)) {
      throw DeviceError(fmt::format("its residue {:016x} is wrong", trial.res64));
    }

    // The first round also brings the card's clock to where it stays.
    auto count = static_cast<u64>(seconds / 3 / guess) + 1;
    count =
        static_cast<u64>(seconds * 2 / 3 / timeSquarings(*engine, x, count, health) * static_cast<double>(count)) + 1;
    engine->takeKernelMicros();
    trial.micros = timeSquarings(*engine, x, count, health) / static_cast<double>(count) * 1e6;
    trial.kernelMicros = engine->takeKernelMicros();
    if (watched) { engine->square(x, count / 8 + 1, {1, -2}); }  // these measure round-off every time
    timeSquarings(*engine, x, 0, health);
    trial.roundOff = health.roundOff;
    if (!health.trusted()) { throw DeviceError(health.stalled ? "its carry stalled" : "its round-off is too high"); }
    reference = trial.res64;
  } catch (const std::runtime_error& error) { trial.failure = error.what(); }
  return trial;
}

std::vector<Trial> Trials::run(const std::vector<Plan>& plans, double seconds,
                               const std::function<void(const Trial&)>& report) {
  // A few plans at a time, so that a stop does not have to wait for many builds.
  const size_t atOnce = std::max(2U, std::thread::hardware_concurrency() / 2);
  std::vector<Trial> worked;
  for (size_t first = 0; first < plans.size(); first += atOnce) {
    const auto batch = std::span(plans).subspan(first, std::min(atOnce, plans.size() - first));
    std::vector<PendingProgram> builds;
    for (const Plan& plan : batch) {
      try {
        const bool squaringsOnly = !watched && (reference || &plan != batch.data());
        std::ranges::move(startBuilding(gpu, plan, exponent, squaringsOnly), std::back_inserter(builds));
      } catch (const InputError&) {
        // measure() reports it.
      }
    }
    for (const Plan& plan : batch) {
      if (!awaitBuilds(builds)) { break; }
      const Trial trial = measure(plan, seconds);
      if (report) { report(trial); }
      if (trial.failure.empty()) { worked.push_back(trial); }
    }
    if (stopRequested()) { break; }
  }
  std::ranges::stable_sort(worked, {}, &Trial::micros);
  return worked;
}
