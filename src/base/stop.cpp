#include "base/stop.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/os.h"

namespace gpuowl::inline base {

namespace {
std::atomic<bool> requested;
}

void requestStop() { requested = true; }
bool stopRequested() { return requested; }
void resetStop() { requested = false; }

void stopOnSignals() { os::onStopSignal(requestStop); }

bool sleepUnlessStopped(std::chrono::milliseconds duration) {
  // A signal handler cannot wake a condition variable, so poll.
  constexpr std::chrono::milliseconds SLICE{50};
  for (; duration.count() > 0 && !stopRequested(); duration -= SLICE) {
    std::this_thread::sleep_for(std::min(duration, SLICE));
  }
  return !stopRequested();
}

bool Backoff::pause() {
  const auto duration = std::min(total + std::chrono::milliseconds(1), longest);
  total += duration;
  return sleepUnlessStopped(duration);
}

}  // namespace gpuowl::inline base
