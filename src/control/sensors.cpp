#include "control/sensors.h"

#include <fmt/format.h>

#include <fstream>
#include <map>
#include <mutex>
#include <utility>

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

std::optional<SensorReading> fromNvml(const std::string& pci) {
  constexpr int DIE_SENSOR = 0;
  static const bool started = callNvml("nvmlInit_v2");
  void* card = nullptr;
  if (!started || !callNvml("nvmlDeviceGetHandleByPciBusId_v2", pci.c_str(), &card)) { return {}; }
  SensorReading reading;
  unsigned celsius = 0, milliwatts = 0;
  if (callNvml("nvmlDeviceGetTemperature", card, DIE_SENSOR, &celsius)) { reading.celsius = celsius; }
  if (callNvml("nvmlDeviceGetPowerUsage", card, &milliwatts)) { reading.watts = milliwatts / 1e3; }
  return reading;
}

void readNumber(const fs::path& file, double unit, std::optional<double>& value) {
  if (double number = 0; !value && std::ifstream(file) >> number) { value = number * unit; }
}

// The mean power since the last reading of an energy counter; nothing at the first.
std::optional<double> powerFrom(const fs::path& counter, SensorClock::time_point now) {
  static std::mutex mutex;
  static std::map<fs::path, std::pair<SensorClock::time_point, double>> last;
  std::optional<double> joules;
  readNumber(counter, 1e-6, joules);
  if (!joules) { return {}; }
  const std::scoped_lock lock(mutex);
  auto& entry = last.try_emplace(counter, now, *joules).first->second;
  const auto [then, joulesThen] = std::exchange(entry, {now, *joules});
  if (now <= then || *joules < joulesThen) { return {}; }
  return (*joules - joulesThen) / std::chrono::duration<double>(now - then).count();
}

// Sensor 1 is the chip's edge, or the whole card. MI300 and Intel's xe begin their temperatures at 2: the junction, or
// the package. Intel's cards count energy, and some only the package's.
SensorReading fromHwmon(const fs::path& folder, SensorClock::time_point now) {
  SensorReading reading;
  std::error_code error;
  for (fs::directory_iterator monitor(folder, error), end; monitor != end; monitor.increment(error)) {
    for (const char* name : {"temp1_input", "temp2_input"}) {
      readNumber(monitor->path() / name, 1e-3, reading.celsius);
    }
    for (const char* name : {"power1_average", "power1_input"}) {
      readNumber(monitor->path() / name, 1e-6, reading.watts);
    }
    for (const char* name : {"energy1_input", "energy2_input"}) {
      if (!reading.watts) { reading.watts = powerFrom(monitor->path() / name, now); }
    }
  }
  return reading;
}

}  // namespace

SensorReading readSensors(const std::string& pci, const fs::path& pciDevices, SensorClock::time_point now) {
  if (pci.empty()) { return {}; }
  if (const auto reading = fromNvml(pci)) { return *reading; }
  return fromHwmon(pciDevices / lowerCase(pci) / "hwmon", now);
}

std::string readingText(const SensorReading& reading) {
  std::string text = reading.celsius ? fmt::format("{:.0f} C", *reading.celsius) : "";
  if (reading.watts) { text += fmt::format("{}{:.0f} W", text.empty() ? "" : ", ", *reading.watts); }
  return text;
}

}  // namespace gpuowl::control
