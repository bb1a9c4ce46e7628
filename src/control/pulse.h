// A worker's heartbeat: it marks each call to its device, and the watchdog looks for one that does not return.
#pragma once

#include <atomic>

#include "base/types.h"

namespace gpuowl::control {

class Pulse {
 public:
  // One call, on any thread, which may take `callSlowness` times as long as the watchdog allows; 0 is any time at all.
  class Call {
   public:
    Call(Pulse& workerPulse, int callSlowness) : pulse(workerPulse), slowness(callSlowness) {
      ++pulse.beats;
      pulse.slowness += slowness;
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() {
      ++pulse.beats;
      pulse.slowness -= slowness;
    }

   private:
    Pulse& pulse;
    int slowness;
  };

  struct Silence {
    double seconds = 0;  // since a call began or ended
    double limit = 0;    // 0 outside a call
  };

  // For the watchdog, every `tickSeconds`. It counts ticks and not the clock, which runs on while the process or the
  // computer is suspended.
  Silence look(double tickSeconds, double limitSeconds) {
    const u64 beat = beats;
    const int factor = slowness;
    silentSeconds = beat == beatSeen ? silentSeconds + tickSeconds : 0;
    beatSeen = beat;
    return {silentSeconds, factor * limitSeconds};
  }

 private:
  std::atomic<u64> beats = 0;
  std::atomic<int> slowness = 0;  // of the calls under way
  u64 beatSeen = 0;
  double silentSeconds = 0;
};

}  // namespace gpuowl::control
