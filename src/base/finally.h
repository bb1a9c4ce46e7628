// Calls a function when its scope ends, however that happens.
#pragma once

#include <utility>

namespace gpuowl::inline base {

template <typename Action>
class Finally {
 public:
  explicit Finally(Action atTheEnd) : action(std::move(atTheEnd)) {}
  Finally(const Finally&) = delete;
  Finally& operator=(const Finally&) = delete;
  ~Finally() { action(); }

 private:
  Action action;
};

}  // namespace gpuowl::inline base
