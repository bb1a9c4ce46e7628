// What a worker tells those who watch over it, and asks of them. This one ignores it all.
#pragma once

#include <string>
#include <string_view>

#include "formats/result.h"

namespace gpuowl::work {

class Observer {
 public:
  virtual ~Observer() = default;

  // Around each step of a task.
  virtual void began(const Task& /*task*/) {}
  virtual void ended() {}
  // Once for each result, on any thread: when its line is written, or as soon as that fails or must wait.
  virtual void recorded(const Result& /*result*/, const std::string& /*resultLine*/) {}
  // Out of work: once as -wait begins to wait, or before the worker ends for lack of work.
  virtual void idle() {}
  // The worker refuses a line that it had begun, or meets an error that ends or halts it.
  virtual void failed(std::string_view /*cause*/) {}

  // Called before a line is taken. It may hold the worker back, as long as it returns on a stop request.
  virtual void betweenTasks() {}
  // When true, the worker takes no further line, records what it has, and ends.
  [[nodiscard]] virtual bool wantsFinish() const { return false; }
};

}  // namespace gpuowl::work
