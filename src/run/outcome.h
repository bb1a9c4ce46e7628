// How a run of a task ends.
#pragma once

#include <future>
#include <optional>

#include "formats/result.h"

namespace gpuowl::run {

// With neither member set, the run was stopped, by request or by -iters, and is saved.
struct Outcome {
  std::optional<Result> result;
  // When valid, the device is free and a host thread is finishing the task. Dropping the future does not wait for it.
  std::future<Result> pending;
};

}  // namespace gpuowl::run
