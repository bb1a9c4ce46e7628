#include "control/sensors.h"

#include <fmt/format.h>

#include <fstream>

#include "base/os.h"
#include "base/text.h"

namespace gpuowl::control {

namespace fs = std::filesystem;

namespace {

// NVIDIA's management library, which comes with the driver.
#ifdef _WIN32
constexpr const char* NVML = "nvml.dll";
#else
constexpr const char* NVML = "libnvidia-ml.so.1";
#endif

// False when the library or the function is missing, or the call fails.
template <typename... Args>
bool callNvml(const char* name, Args... args) {
  const auto function = reinterpret_cast<int (*)(Args...)>(os::librarySymbol(NVML, name));
  return function != nullptr && function(args...) == 0;
}

std::optional<Reading> fromNvml(const std::string& pci) {
  constexpr int DIE_SENSOR = 0;
  static const bool started = callNvml("nvmlInit_v2");
  void* card = nullptr;
  if (!started || !callNvml("nvmlDeviceGetHandleByPciBusId_v2", pci.c_str(), &card)) { return {}; }
  Reading reading;
  unsigned celsius = 0, milliwatts = 0;
  if (callNvml("nvmlDeviceGetTemperature", card, DIE_SENSOR, &celsius)) { reading.celsius = celsius; }
  if (callNvml("nvmlDeviceGetPowerUsage", card, &milliwatts)) { reading.watts = milliwatts / 1e3; }
  return reading;
}

void readNumber(const fs::path& file, double unit, std::optional<double>& value) {
  if (double number = 0; !value && std::ifstream(file) >> number) { value = number * unit; }
}

Reading fromHwmon(const fs::path& folder) {
  Reading reading;
  std::error_code error;
  for (fs::directory_iterator monitor(folder, error), end; monitor != end; monitor.increment(error)) {
    readNumber(monitor->path() / "temp1_input", 1e-3, reading.celsius);
    for (const char* name : {"power1_average", "power1_input"}) {
      readNumber(monitor->path() / name, 1e-6, reading.watts);
    }
  }
  return reading;
}

}  // namespace

Reading readSensors(const std::string& pci, const fs::path& pciDevices) {
  if (pci.empty()) { return {}; }
  if (const auto reading = fromNvml(pci)) { return *reading; }
  return fromHwmon(pciDevices / lowerCase(pci) / "hwmon");
}

std::string readingText(const Reading& reading) {
  std::string text = reading.celsius ? fmt::format("{:.0f} C", *reading.celsius) : "";
  if (reading.watts) { text += fmt::format("{}{:.0f} W", text.empty() ? "" : ", ", *reading.watts); }
  return text;
}

}  // namespace gpuowl::control
