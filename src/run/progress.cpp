#include "run/progress.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/log.h"

namespace gpuowl::run {

namespace {

constexpr double BAR_SECONDS = 0.25;
constexpr double FIRST_SAVE_SECONDS = 2;
// Without -log, lines start this far apart and thin out tenfold while they come faster than LINE_SECONDS.
constexpr u64 FIRST_STEP = 10'000;
constexpr u64 LAST_STEP = 1'000'000;
constexpr double LINE_SECONDS = 5;

double share(u64 part, u64 whole) { return part >= whole ? 1 : static_cast<double>(part) / static_cast<double>(whole); }

}  // namespace

Progress::Progress(std::string barLabel, u64 p, u64 totalIterations, const RunSettings& settings)
    : label(std::move(barLabel)),
      exponent(p),
      total(totalIterations),
      fixedStep(settings.logStep != 0),
      step(fixedStep ? settings.logStep : FIRST_STEP),
      saveSeconds(settings.saveSeconds) {}

Progress::~Progress() { showBar(0, ""); }

void Progress::start(u64 iteration, double earlierSeconds) {
  if (!firstIteration) {
    firstIteration = iteration;
    secondsBefore = earlierSeconds;
    run = {};
  }
  startWindow(iteration);
}

void Progress::startWindow(u64 iteration) {
  lastLine = iteration;
  nextLine = nextMultiple(iteration, step);
  sinceLine = {};
  extra = {};
}

void Progress::add(Effort effort) {
  extra.multiplications += effort.multiplications;
  extra.squarings += effort.squarings;
}

void Progress::show(u64 iteration) {
  if (sinceBar.seconds() < BAR_SECONDS) { return; }
  sinceBar = {};
  showBar(share(iteration, total), fmt::format("{} {} {:.2f}%, ETA {}", exponent, label, 100 * share(iteration, total),
                                               eta(iteration, secondsPerIteration(iteration))));
}

void Progress::line(std::string_view tag, u64 iteration, u64 res64, double roundOff, double checkSeconds,
                    std::string_view note) {
  if (firstIteration && iteration > lastLine) {
    lastSpeed = std::max(0.0, sinceLine.seconds() - checkSeconds) /
                (static_cast<double>(iteration - lastLine) + extra.squarings);
  }
  say("{} {:2} {:9} {:6.2f}% {:016x} {:4} us/it; ETA {}; round-off {:.3f}{}{}{}{}{}", exponent, tag,
      std::min(iteration, total), percent(iteration, total), res64, std::max(std::llround(lastSpeed * 1e6), 1LL),
      eta(iteration, lastSpeed), roundOff,
      lastSpeed > 0 && lastSpeed < 1e-3 ? fmt::format("; {:.0f} it/s", 1 / lastSpeed) : "",  // finer than whole us
      extra.multiplications > 0 ? fmt::format("; {} muls", extra.multiplications) : "",
      checkSeconds > 0 ? fmt::format("; check {:.2f} s", checkSeconds) : "", note.empty() ? "" : "; ", note);
  if (!fixedStep && lineDue(iteration) && step < LAST_STEP && lastSpeed * static_cast<double>(step) < LINE_SECONDS) {
    step *= 10;
  }
  startWindow(iteration);
}

bool Progress::saveDue() const {
  return run.seconds() - lastSaveSeconds >= std::min(saveSeconds, std::max(FIRST_SAVE_SECONDS, lastSaveSeconds));
}

double Progress::secondsPerIteration(u64 iteration) const {
  // Just after a line most of the new iterations are only enqueued.
  const double elapsed = sinceLine.seconds();
  if (iteration <= lastLine || (lastSpeed > 0 && elapsed < 2)) { return lastSpeed; }
  return elapsed / static_cast<double>(iteration - lastLine);
}

double Progress::totalSeconds(u64 iteration) const {
  // GpuOwl's savefiles hold no time, yet AutoPrimeNet divides this one by all iterations.
  const u64 first = firstIteration.value_or(0);
  return run.seconds() +
         (secondsBefore > 0 ? secondsBefore : secondsPerIteration(iteration) * static_cast<double>(first));
}

std::string Progress::eta(u64 iteration, double speed) const {
  return formatEta(speed * static_cast<double>(total - std::min(iteration, total)));
}

}  // namespace gpuowl::run
