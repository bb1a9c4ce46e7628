// A fixture that runs P-1 tasks to the end of their GCD.
#pragma once

#include "run/task_test.h"

namespace gpuowl::factor {

using Factors = std::vector<mpz_class>;

inline Task pm1(u64 exponent, u64 b1, u64 b2) {
  Task task = taskOf(TaskKind::pm1, exponent);
  task.b1 = b1;
  task.b2 = b2;
  return task;
}

class Pm1TaskTest : public TaskTest {
 protected:
  std::optional<Result> attempt(const Task& task, EngineSource& engines) {
    run::Outcome outcome = work::runTask(task, settings, engines);
    return outcome.pending.valid() ? outcome.pending.get() : outcome.result;
  }
  Result complete(const Task& task, EngineSource& engines) { return attempt(task, engines).value(); }
  Result complete(const Task& task) { return complete(task, *gmpEngines(task.exponent)); }
};

}  // namespace gpuowl::factor
