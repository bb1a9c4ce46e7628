// How a run ends.
#pragma once

#include <future>
#include <optional>

#include "formats/result.h"
#include "run/retries.h"

namespace gpuowl::run {

// Of one job. A stop that the user asks for is none of these: it unwinds the whole task as Stopped.
enum class End {
  finished,
  limitReached,  // by -iters; saved
  calledOff,     // the rest is not wanted now, as when stage 1 has had its squarings or a factor is known; saved
};

// Of a task. With neither member set the run was stopped, by request or by -iters, and is saved.
struct Outcome {
  std::optional<Result> result{};
  // When valid, the device is free and a host thread is finishing the task.
  std::future<Result> pending{};
};

// Calls `runTask`, which returns an Outcome or throws Stopped. Of a run that was cut short it says where that was.
Outcome untilStopped(const Retries& retries, const auto& runTask) {
  try {
    if (Outcome outcome = runTask(); outcome.result || outcome.pending.valid()) { return outcome; }
  } catch (const Stopped&) {
    // Whoever had something to save has done so.
  }
  retries.sayStopped();
  return {};
}

}  // namespace gpuowl::run
