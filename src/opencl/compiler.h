// Builds programs in the background, several at once, and keeps their binaries on disk.
#pragma once

#include <filesystem>
#include <future>
#include <string>

#include "opencl/device.h"

namespace cl {
class Program;
}

struct ProgramText {
  std::string name;  // for messages and dumps
  std::string source;
  std::string options;
};

// Its get() throws DeviceError when the build failed.
using PendingProgram = std::shared_future<std::shared_ptr<const cl::Program>>;

struct Compiler {
  const Device* device = nullptr;
  std::filesystem::path cacheDir;  // empty keeps nothing on disk
  std::filesystem::path dumpDir;   // sources and binaries go there too, when it is set

  // A program that this process built lately is not built again.
  [[nodiscard]] PendingProgram build(ProgramText text) const;
};
