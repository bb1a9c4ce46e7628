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
      ++pulse.calls;
      pulse.slowness += slowness;
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() { pulse.slowness -= slowness; }

   private:
    Pulse& pulse;
    int slowness;
  };

  struct Silence {
    double seconds = 0;
    double limit = 0;  // 0 outside a call
  };

  // For the watchdog, every `tickSeconds`. It counts ticks and not the clock, which runs on while the process or the
  // computer is suspended.
  Silence look(double tickSeconds, double limitSeconds) {
    const u64 call = calls;
    const int factor = slowness;
    silentSeconds = call == callSeen && factor > 0 ? silentSeconds + tickSeconds : 0;
    callSeen = call;
    return {silentSeconds, factor * limitSeconds};
  }

 private:
  std::atomic<u64> calls = 0;
  std::atomic<int> slowness = 0;  // of the calls under way
  u64 callSeen = 0;
  double silentSeconds = 0;
};

}  // namespace gpuowl::control
