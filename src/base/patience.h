// Waiting out a full disk, or a shared folder that is out of reach.
#pragma once

#include <string>
#include <utility>

#include "base/errors.h"
#include "base/stop.h"

namespace gpuowl::inline base {

// Calls `attempt` until it throws no FileError, and tells `complain` of each new one. Passes the error on at a stop
// request, or once `isWorthWaiting` says no to the time waited so far.
auto keepTrying(const auto& attempt, const auto& complain, const auto& isWorthWaiting) {
  std::string lastError;
  for (Backoff backoff;;) {
    try {
      return attempt();
    } catch (const FileError& error) {
      if (!isWorthWaiting(backoff.waited())) { throw; }
      if (std::exchange(lastError, error.what()) != error.what()) { complain(lastError); }
      if (!backoff.pause()) { throw; }
    }
  }
}

// Tries for a tenth of a second. For work that can do without a folder, but should not give it up for one error.
auto retryBriefly(const auto& attempt) {
  return keepTrying(
      attempt, [](const std::string& /*error*/) {},
      [](auto waited) { return waited < std::chrono::milliseconds(100); });
}

}  // namespace gpuowl::inline base
