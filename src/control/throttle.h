// Keeps one worker to its share of the time, by a rest after each short slice of work.
#pragma once

#include <functional>

#include "control/card.h"

namespace gpuowl::control {

class Throttle {
 public:
  // No rest is taken while `isHurried` says so.
  Throttle(const WatchedCard& workerCard, double wantedShare, std::function<bool()> isHurried)
      : card(workerCard), wanted(wantedShare), hurried(std::move(isHurried)) {}

  // Of the card's time, for all of its workers.
  [[nodiscard]] double share() const;
  [[nodiscard]] bool isOn() const { return share() < 1; }

  // After the device has been at work for `busySeconds`, and is idle.
  void rest(double busySeconds);
  [[nodiscard]] double restedSeconds() const { return rested; }

 private:
  const WatchedCard& card;
  double wanted;
  std::function<bool()> hurried;
  double owed = 0;  // seconds of rest; below 0 after a sleep that the system made too long
  double rested = 0;
};

}  // namespace gpuowl::control
