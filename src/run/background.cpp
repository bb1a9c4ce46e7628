#include "run/background.h"

#include <utility>

#include "base/log.h"

namespace gpuowl::run {

constexpr std::size_t MAX_PENDING_JOBS = 3;

void Background::post(std::function<void()> job) {
  waitUntilPending(MAX_PENDING_JOBS - 1);
  auto inTurn = [previous = jobs.empty() ? std::shared_future<void>() : jobs.back(), job = std::move(job)]() mutable {
    // A future keeps its function alive, so let go of all that this one holds.
    if (previous.valid()) { std::exchange(previous, {}).wait(); }
    std::exchange(job, {})();
  };
  jobs.push_back(std::async(std::launch::async, withThisLog(std::move(inTurn))));
}

void Background::finish() { waitUntilPending(0); }

void Background::wait() const {
  for (const auto& job : jobs) { job.wait(); }
}

void Background::waitUntilPending(std::size_t count) {
  while (jobs.size() > count) {
    const auto oldest = jobs.front();
    jobs.pop_front();
    oldest.get();
  }
}

}  // namespace gpuowl::run
