#include "device/queue.h"

#include <algorithm>
#include <utility>

#include "base/finally.h"
#include "base/os.h"

namespace gpuowl::device {

using namespace std::chrono_literals;

namespace {

using Duration = Cadence::Duration;

constexpr size_t PENDING_BATCHES = 2;
constexpr u32 MAX_BATCH_LAUNCHES = 256;  // NVIDIA's queue holds about a thousand, and spins when it is full
constexpr int SHORT_NAPS_PER_WAIT = 64;  // where the device has nothing left to do after the wait
constexpr Duration SHORTEST_NAP = 10us;

// Naps lengthen with the wait, so that a short one ends on time and a long one costs little.
void napUntil(const Event& event, int napsPerWait, Duration shortest) {
  const auto start = std::chrono::steady_clock::now();
  while (!event->reached()) {
    const Duration waited = std::chrono::steady_clock::now() - start;
    os::nap(std::max(std::min<Duration>(waited, 80ms) / napsPerWait, shortest));
  }
}

}  // namespace

void sleepUntil(const Event& event) { napUntil(event, SHORT_NAPS_PER_WAIT, SHORTEST_NAP); }

Buffer Queue::upload(std::string_view bytes) {
  Buffer buffer = allocate(bytes.size());
  writeNow(buffer, bytes.data());
  return buffer;
}

void Queue::launch(Kernel& kernel, u64 groups, std::initializer_list<Argument> arguments, u32 rounds) {
  if (Event timed = stream->launch(kernel, groups, arguments)) {
    launches.push_back({kernel.name, rounds, std::move(timed)});
  }
  if (!recording) { count(rounds); }
}

std::unique_ptr<Recording> Queue::record(const std::function<void()>& enqueue) {
  recording = true;
  const Finally recordingEnds([this] { recording = false; });
  return stream->record(enqueue);
}

void Queue::play(const Recording& recorded, u32 rounds) {
  recorded.play();
  count(rounds);
}

void Queue::count(u32 rounds) {
  roundsInBatch += rounds;
  if (++launchesInBatch >= MAX_BATCH_LAUNCHES || roundsInBatch >= batch()) { endBatch(); }
}

Event Queue::write(Slice to, const void* from) {
  stream->write(to, from);
  return mark();
}

Event Queue::read(void* to, Slice from) {
  stream->read(to, from);
  return mark();
}

void Queue::writeNow(Slice to, const void* from) {
  drain();
  sleepUntil(write(to, from));
}

void Queue::readNow(void* to, Slice from) {
  drain();
  sleepUntil(read(to, from));
}

void Queue::endBatch() {
  pending.push_back({mark(), roundsInBatch});
  roundsInBatch = launchesInBatch = 0;
  if (pending.size() <= PENDING_BATCHES) {
    lastBatchEnd = std::chrono::steady_clock::now();
    return;
  }
  // The batches behind this one keep the device busy through long naps.
  napUntil(pending.front().end, 2, cadence.nap());
  const auto now = std::chrono::steady_clock::now();
  cadence.note(pending.front().rounds, now - std::exchange(lastBatchEnd, now));
  pending.pop_front();
  collectTimes((PENDING_BATCHES + 1) * MAX_BATCH_LAUNCHES);
}

void Queue::drain() {
  // A full queue takes about that long, so its naps can start at the length to which they would grow.
  const Duration expected = pending.size() == PENDING_BATCHES ? PENDING_BATCHES * cadence.batchTime() : 0ms;
  napUntil(mark(), SHORT_NAPS_PER_WAIT, std::max(expected / SHORT_NAPS_PER_WAIT, SHORTEST_NAP));
  pending.clear();
  roundsInBatch = launchesInBatch = 0;
  collectTimes(0);
}

void Queue::collectTimes(size_t keep) {
  for (; launches.size() > keep; launches.pop_front()) {
    const TimedLaunch& oldest = launches.front();
    times[oldest.kernel].rounds += oldest.rounds;
    times[oldest.kernel].micros += oldest.event->micros();
  }
}

std::map<std::string, Queue::KernelTime> Queue::takeTimes() {
  drain();
  return std::exchange(times, {});
}

}  // namespace gpuowl::device
