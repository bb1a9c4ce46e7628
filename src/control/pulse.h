// A worker's heartbeat: it marks each call to its device, and the watchdog looks for one that does not return.
#pragma once

#include <atomic>

#include "base/types.h"

namespace gpuowl::control {

class Pulse {
 public:
  // As Monitor::beat().
  void beat(int callSlowness) {
    ++beats;
    slowness += callSlowness;
  }

  struct Silence {
    double seconds = 0;  // since a call began or ended
    double limit = 0;    // 0 outside a call
  };

  // For the watchdog, every `tickSeconds`. It counts ticks and not the clock, which runs on while the process or the
  // computer is suspended.
  Silence look(double tickSeconds, double limitSeconds) {
    const u64 count = beats;
    const int factor = slowness;
    silentSeconds = count == beatSeen ? silentSeconds + tickSeconds : 0;
    beatSeen = count;
    return {silentSeconds, factor * limitSeconds};
  }

 private:
  std::atomic<u64> beats = 0;
  std::atomic<int> slowness = 0;  // of the calls under way
  u64 beatSeen = 0;
  double silentSeconds = 0;
};

}  // namespace gpuowl::control
