// A card's temperature and power: from NVML for NVIDIA's cards, and from Linux's hwmon for the others.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

namespace gpuowl::control {

struct SensorReading {
  std::optional<double> celsius;
  std::optional<double> watts;
};

using SensorClock = std::chrono::steady_clock;

// `pci` is an address such as "0000:3b:00.0". What the card does not tell stays empty.
SensorReading readSensors(const std::string& pci, const std::filesystem::path& pciDevices = "/sys/bus/pci/devices",
                          SensorClock::time_point now = SensorClock::now());

// "63 C, 310 W", or as much of that as is known.
std::string readingText(const SensorReading& reading);

}  // namespace gpuowl::control
