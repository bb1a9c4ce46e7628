// A thread that does one thing again and again, for as long as this lives.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include "base/log.h"

namespace gpuowl::control {

// Waits for `interval` before each call of `action`, which must not throw. Its lines go to the maker's log.
inline std::jthread periodically(std::chrono::milliseconds interval, std::function<void()> action) {
  return std::jthread([interval, act = std::move(action), log = currentLog()](const std::stop_token& end) {
    const LogScope scope(log);
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any ended;
    while (!ended.wait_for(lock, end, interval, [&] { return end.stop_requested(); })) { act(); }
  });
}

}  // namespace gpuowl::control
