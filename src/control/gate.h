// Whether the workers may work: one thread decides, and they all ask.
#pragma once

#include <atomic>

namespace gpuowl::control {

struct Gate {
  std::atomic<bool> closed = false;     // save, leave the device and wait
  std::atomic<bool> finishing = false;  // take no further task
};

}  // namespace gpuowl::control
