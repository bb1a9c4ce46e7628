// How a run ends.
#pragma once

#include <future>
#include <optional>

#include "formats/result.h"
#include "run/retries.h"

namespace gpuowl::run {

// Of one job. The end of the whole process is none of these: it unwinds the task, as Stopped when the user asks for it
// and as Evacuated when a failed device does.
enum class End {
  finished,
  limitReached,  // by -iters; saved
  calledOff,     // the rest is not wanted now, as when stage 1 has had its squarings or a factor is known; saved
};

// Of a task. With no member set the run was cut short, by one of those two or by -iters, and is saved.
struct Outcome {
  std::optional<Result> result{};
  // When valid, the device is free and a host thread is finishing the task.
  std::future<Result> pending{};
  bool isSkipped = false;  // the step turned out not to be worth doing
};

// Calls `runTask`, which returns an Outcome or is unwound. Of a run that was cut short it says where that was.
Outcome untilStopped(const Retries& retries, const auto& runTask) {
  try {
    if (Outcome outcome = runTask(); outcome.result || outcome.pending.valid() || outcome.isSkipped) { return outcome; }
  } catch (const Stopped&) {
    // Whoever had something to save has done so,
  } catch (const Evacuated&) {
    // and likewise here.
  }
  retries.sayStopped();
  return {};
}

}  // namespace gpuowl::run
