// The user's request to stop the whole process, by a signal, a key or an order. Long loops poll it. Nothing else raises
// it: run/outcome.h has the other ways in which a run ends.
#pragma once

#include <chrono>
#include <exception>

namespace gpuowl::inline base {

void requestStop();
bool stopRequested();
void resetStop();

// Unwinds a task after a stop request. Whoever has something to save does so before throwing it.
struct Stopped : std::exception {};

inline void throwIfStopped() {
  if (stopRequested()) { throw Stopped(); }
}

// From now on SIGINT, SIGTERM and SIGHUP request a stop.
void stopOnSignals();
// False when a stop cut the sleep short.
bool sleepUnlessStopped(std::chrono::milliseconds duration);

// Pauses between tries, each twice as long as the last, from a millisecond up to a limit.
class Backoff {
 public:
  explicit Backoff(std::chrono::milliseconds longestPause = std::chrono::seconds(2)) : longest(longestPause) {}

  // False when a stop is requested.
  bool pause();
  [[nodiscard]] std::chrono::milliseconds waited() const { return total; }

 private:
  std::chrono::milliseconds longest;
  std::chrono::milliseconds total{0};
};

}  // namespace gpuowl::inline base
