// Work on host threads, which keeps the device busy and a stop quick.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <future>
#include <thread>

#include "base/stop.h"

namespace gpuowl::run {

// For a GMP call that takes minutes and cannot be interrupted. Nothing ever joins the thread, so `work` must own all
// that it uses, and not log.
template <typename Work>
auto detach(Work work) {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto future = task.get_future();
  std::thread(std::move(task)).detach();
  return future;
}

template <typename T>
bool isReady(const std::future<T>& future) {
  return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

// The future's value, or Stopped.
template <typename T>
T await(std::future<T> future) {
  while (future.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) { throwIfStopped(); }
  return future.get();
}

// Runs short jobs, such as writing a residue, one after the other behind the caller's back.
class Background {
 public:
  // Waits while a few jobs are pending, as each holds a residue. Passes on what an earlier job threw.
  void post(std::function<void()> job);
  // Waits for all jobs, and passes on what one threw.
  void finish();
  // Only waits.
  void wait() const;
  ~Background() { wait(); }

 private:
  void waitUntilPending(std::size_t count);

  std::deque<std::shared_future<void>> jobs;
};

}  // namespace gpuowl::run
