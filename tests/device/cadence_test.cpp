// The cadence on a simulated clock, with a device that holds three batches.
#include "device/cadence.h"

#include <gtest/gtest.h>

#include <deque>
#include <utility>

namespace gpuowl::device {

using namespace std::chrono_literals;

namespace {

using Duration = Cadence::Duration;

struct Tally {
  int naps = 0;
  Duration idle{0};  // of the device
  Duration longestBatch{0};
};

class Simulation {
 public:
  // `mostRounds` stands for the queue's limit on the launches of a batch.
  Tally work(Duration eachRound, Duration howLong, u32 mostRounds = ~0U) {
    Tally tally;
    for (const Duration until = now + howLong; now < until;) {
      const u32 rounds = std::min(cadence.batchRounds(), mostRounds);
      tally.longestBatch = std::max(tally.longestBatch, rounds * eachRound);
      tally.idle += std::max(now - busyUntil, Duration(0));
      busyUntil = std::max(busyUntil, now) + rounds * eachRound;
      pending.push_back({busyUntil, rounds});
      if (pending.size() == 3) { tally.naps += awaitOldest(); }
    }
    return tally;
  }

  void holdHost(Duration howLong) { now += howLong; }

 private:
  struct Batch {
    Duration end;
    u32 rounds;
  };

  int awaitOldest() {
    constexpr Duration OVERSLEEP = 100us;
    int naps = 0;
    for (; now < pending.front().end; ++naps) { now += cadence.nap() + OVERSLEEP; }
    cadence.note(pending.front().rounds, now - std::exchange(lastEnd, now));
    pending.pop_front();
    return naps;
  }

  Cadence cadence;
  std::deque<Batch> pending;
  Duration now{0}, lastEnd{0}, busyUntil{0};
};

TEST(Cadence, WakesAboutOnceABatchAndKeepsTheDeviceBusyAtAnySpeed) {
  for (Duration eachRound = 4us; eachRound < 10ms; eachRound += eachRound / 7) {
    Simulation simulation;
    simulation.work(eachRound, 2s);
    const Tally tally = simulation.work(eachRound, 10s);
    EXPECT_LE(tally.naps, 350) << eachRound.count();
    EXPECT_EQ(tally.idle, 0ms) << eachRound.count();
    EXPECT_LE(tally.longestBatch, Cadence::LONGEST_BATCH) << eachRound.count();
  }
}

TEST(Cadence, FollowsWorkThatTurnsQuickerOrSlower) {
  Simulation simulation;
  simulation.work(500us, 5s);
  EXPECT_LE(simulation.work(50us, 5s).idle, 2 * Cadence::LONGEST_BATCH);
  EXPECT_EQ(simulation.work(500us, 5s).idle, 0ms);
  EXPECT_LE(simulation.work(500us, 5s).longestBatch, Cadence::LONGEST_BATCH);
}

// As in the polynomial stage 2, whose transforms are many short launches, and whose convolutions are a few long ones.
TEST(Cadence, KeepsTheDeviceBusyWhenBatchesCutShortAlternateWithWholeOnes) {
  Simulation simulation;
  simulation.work(20us, 1s, 128);
  Duration idle{0};
  for (int turn = 0; turn < 10; ++turn) {
    idle += simulation.work(20us, 200ms, 128).idle;
    idle += simulation.work(20us, 50ms).idle;
  }
  EXPECT_EQ(idle, 0ms);
}

TEST(Cadence, IsNotMisledByALongStepOnTheHost) {
  Simulation simulation;
  simulation.work(50us, 5s);
  simulation.holdHost(10s);
  const Tally tally = simulation.work(50us, 5s);
  EXPECT_LE(tally.idle, 10s);
  EXPECT_LE(tally.longestBatch, 2 * Cadence::LONGEST_BATCH);
}

TEST(Cadence, GivesARoundThatOutlastsABatchOneOfItsOwn) {
  Simulation simulation;
  simulation.work(200ms, 5s);
  EXPECT_EQ(simulation.work(200ms, 5s).longestBatch, 200ms);
}

}  // namespace

}  // namespace gpuowl::device
