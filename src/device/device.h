// The OpenCL devices of this machine.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/types.h"

namespace cl {
class Context;
class Device;
}  // namespace cl

namespace gpuowl::device {

struct Device {
  std::string name;
  std::string driver;
  std::string uid;  // empty when the driver gives none
  std::string pci;  // likewise
  bool gpu = false;
  bool nvidia = false;
  bool fp64 = false;
  u32 units = 0;
  u32 maxThreads = 0;
  u64 localBytes = 0;  // as reported
  u64 memoryBytes = 0;
  u64 maxBufferBytes = 0;

  [[nodiscard]] const cl::Device& handle() const;
  [[nodiscard]] const cl::Context& context() const;  // made on first use

  struct Handles;
  std::shared_ptr<Handles> handles;
};

// GPUs first. Empty with no OpenCL driver.
const std::vector<Device>& devices();

}  // namespace gpuowl::device
