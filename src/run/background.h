// Work on host threads, which keeps the device busy and a stop quick.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <mutex>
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
bool isReady(const std::future<T>& future, std::chrono::milliseconds patience = {}) {
  return future.wait_for(patience) == std::future_status::ready;
}

constexpr std::chrono::milliseconds POLL_INTERVAL{50};

// The future's value, or Stopped. Whoever holds a device uses Retries::await, which also lets go of it for a pause.
template <typename T>
T await(std::future<T> future) {
  while (!isReady(future, POLL_INTERVAL)) { throwIfStopped(); }
  return future.get();
}

// Runs short jobs, such as writing a residue, one after the other behind the caller's back.
class Background {
 public:
  Background();
  // Does the jobs that are left.
  ~Background() { wait(); }

  // Waits while a few jobs are pending, as each holds a residue. Passes on what an earlier job threw.
  void post(std::function<void()> job);
  // Waits for all jobs, and passes on what one threw.
  void finish();
  // Only waits.
  void wait();

 private:
  void serve(const std::stop_token& stop);
  void waitUntilPending(std::size_t count);
  void passOnFailure();

  std::mutex mutex;
  std::condition_variable_any changed;
  std::deque<std::function<void()>> pending;  // the first is the one that runs
  std::exception_ptr failure;
  std::jthread thread;  // last, so that it ends before what it uses
};

}  // namespace gpuowl::run
