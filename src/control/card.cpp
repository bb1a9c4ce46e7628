#include "control/card.h"

#include <algorithm>
#include <cmath>

namespace gpuowl::control {

namespace {

constexpr double MARGIN_CELSIUS = 2;  // between the limit and the temperature that is aimed at
constexpr double GAIN_PER_CELSIUS = 0.05;
constexpr double MOST_GROWTH = 1.1;  // a heat sink answers slowly, so a rise must not outrun it
constexpr double LEAST_SHARE = 0.02;

}  // namespace

// An integral controller on the logarithm of the share: it comes to rest only at the aim, or at a bound.
void WatchedCard::take(const SensorReading& newReading, std::optional<double> maxCelsius) {
  const std::scoped_lock lock(mutex);
  last = newReading;
  if (!maxCelsius || !last.celsius) { return; }
  const double room = *maxCelsius - MARGIN_CELSIUS - *last.celsius;
  share = std::clamp(share * std::min(std::exp(GAIN_PER_CELSIUS * room), MOST_GROWTH), LEAST_SHARE, 1.0);
}

SensorReading WatchedCard::reading() const {
  const std::scoped_lock lock(mutex);
  return last;
}

}  // namespace gpuowl::control
