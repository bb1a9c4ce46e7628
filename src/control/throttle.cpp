#include "control/throttle.h"

#include <algorithm>
#include <cmath>

#include "base/os.h"
#include "base/stopwatch.h"

namespace gpuowl::control {

namespace {

constexpr double LONGEST_NAP_SECONDS = 0.05;
constexpr double MOST_CREDIT_SECONDS = 0.05;

}  // namespace

double Throttle::share() const { return std::min(wanted, card.coolShare()); }

void Throttle::rest(double busySeconds) {
  // The card is idle only while all n of its workers rest: idle^n = 1 - share.
  const double idle = std::pow(1 - share(), 1.0 / std::max(card.busyWorkers.load(), 1));
  owed = std::max(owed, -MOST_CREDIT_SECONDS) + busySeconds * idle / (1 - idle);
  while (owed > 0 && !hurried()) {
    const Stopwatch napping;
    os::nap(std::chrono::nanoseconds(std::llround(1e9 * std::min(owed, LONGEST_NAP_SECONDS))));
    const double slept = napping.seconds();
    owed -= slept;
    rested += slept;
  }
  owed = std::min(owed, 0.0);
}

}  // namespace gpuowl::control
