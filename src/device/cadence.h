// How much work goes into a batch, and how long the host sleeps while it waits for one. Each waking costs the host
// time, so batches are as long as a prompt stop allows, and steady work gets one nap for each.
#pragma once

#include <algorithm>
#include <chrono>

#include "base/types.h"

namespace gpuowl::device {

class Cadence {
 public:
  using Duration = std::chrono::nanoseconds;

  // Batches are made to take between half of this and all of it.
  static constexpr Duration LONGEST_BATCH = std::chrono::milliseconds(60);

  // The host saw a batch of `rounds` end, `took` after the one before it. Its naps make that time coarse.
  void note(u32 rounds, Duration took);

  [[nodiscard]] u32 batchRounds() const { return wantedRounds; }
  [[nodiscard]] Duration batchTime() const { return std::min(mean, LONGEST_BATCH); }
  // It may overrun a batch's end by up to a batch, so two more must be waiting on the device.
  [[nodiscard]] Duration nap() const;

 private:
  u32 wantedRounds = 2;
  Duration mean{0};
  int steadyBatches = 0;  // since the mean was last out of its range
};

}  // namespace gpuowl::device
