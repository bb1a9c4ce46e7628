// The time since it was made.
#pragma once

#include <chrono>

namespace gpuowl::inline base {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Clock::now() - start).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

}  // namespace gpuowl::inline base
