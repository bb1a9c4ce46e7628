// Builds programs, and keeps their binaries on disk.
#pragma once

#include <filesystem>

#include "device/device.h"

namespace gpuowl::device {

struct Compiler {
  const Device* device = nullptr;
  std::filesystem::path cacheDir{};  // empty keeps nothing on disk
  std::filesystem::path dumpDir{};   // sources and binaries go there too, when it is set
  std::optional<Imitation> imitation{};

  // A program that the device had lately is not built again. Both throw DeviceError.
  [[nodiscard]] std::shared_ptr<Program> build(const ProgramText& text) const;
  [[nodiscard]] std::unique_ptr<Kernel> kernel(const ProgramText& text, const std::string& name, u32 threads) const;

  [[nodiscard]] u32 imitatedTier() const { return imitation ? imitation->tier : 0; }
};

}  // namespace gpuowl::device
