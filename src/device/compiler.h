// Builds programs, and keeps their binaries on disk.
#pragma once

#include <filesystem>
#include <string>

#include "device/device.h"

namespace cl {
class Program;
}

namespace gpuowl::device {

struct ProgramText {
  std::string name;  // for messages and dumps
  std::string source;
  std::string options;
};

struct Compiler {
  const Device* device = nullptr;
  std::filesystem::path cacheDir;  // empty keeps nothing on disk
  std::filesystem::path dumpDir;   // sources and binaries go there too, when it is set

  // A program that this process built lately is not built again. Throws DeviceError.
  [[nodiscard]] cl::Program build(const ProgramText& text) const;
};

}  // namespace gpuowl::device
