#include "app/devices.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"

namespace gpuowl::app {

namespace {

bool isNamed(const machine::DeviceListing& device, std::size_t number, DeviceKey key, std::string_view name) {
  if (name.empty()) { return false; }
  if (key == DeviceKey::number) { return toWhole(name) == number || name == device.place; }
  if (key == DeviceKey::uid) { return lowerCase(device.uid) == name || lowerCase(device.amdId) == name; }
  // A PCI address may leave out its domain.
  return fmt::format(":{}", lowerCase(device.pci)).ends_with(fmt::format(":{}", name));
}

// Where several entries have that name, the one with the best driver.
std::size_t namedDevice(const std::vector<machine::DeviceListing>& listings, DeviceKey key, std::string_view name) {
  for (const bool repeated : {false, true}) {
    for (std::size_t i = 0; i < listings.size(); ++i) {
      if (listings[i].repeated == repeated && isNamed(listings[i], i, key, name)) { return i; }
    }
  }
  throw InputError(fmt::format("there is no device {}; -h lists devices 0 to {}", excerpt(name), listings.size() - 1));
}

// None stands for device 0, unasked.
std::vector<std::size_t> chosenDevices(const Options& options, const std::vector<machine::DeviceListing>& listings) {
  std::vector<std::size_t> chosen;
  // With no driver, small exponents and -fft gmp still run, and for the rest the engine says what to install.
  if (listings.empty()) { return chosen; }
  if (options.devices.empty()) {
    if (const std::size_t best = machine::defaultDevice(listings); best != 0) { chosen.push_back(best); }
  } else if (options.devices == "all") {
    for (std::size_t i = 0; i < listings.size(); ++i) {
      if (listings[i].gpu && !listings[i].repeated) { chosen.push_back(i); }
    }
  } else {
    for (const std::string_view name : split(options.devices, ',')) {
      const std::size_t i = namedDevice(listings, options.deviceKey, name);
      if (std::ranges::count(chosen, i) == 0) { chosen.push_back(i); }
    }
  }
  return chosen;
}

control::CardName cardOf(const machine::EngineOptions& worker, const std::vector<machine::DeviceListing>& listings) {
  if (listings.empty() || worker.isGmp()) { return {"the CPU", std::string(control::CPU_ID), ""}; }
  const std::size_t number = worker.device.value_or(0);
  const machine::DeviceListing& device = listings.at(number);
  const std::string label = fmt::format("device {} ({})", number, device.name);
  return {label, !device.uid.empty() ? device.uid : !device.pci.empty() ? device.pci : label, device.pci};
}

}  // namespace

std::vector<machine::EngineOptions> workerEngines(const Options& options,
                                                  const std::vector<machine::DeviceListing>& listings) {
  const std::vector<std::size_t> devices = chosenDevices(options, listings);
  const std::size_t perDevice = options.engine.workersOnDevice;
  std::vector<machine::EngineOptions> workers(perDevice * std::max<std::size_t>(devices.size(), 1), options.engine);
  for (std::size_t i = 0; i < perDevice * devices.size(); ++i) { workers[i].device = devices[i / perDevice]; }
  return workers;
}

std::vector<control::CardName> cardsOf(const std::vector<machine::EngineOptions>& workers,
                                       const std::vector<machine::DeviceListing>& listings) {
  std::vector<control::CardName> cards;
  for (const machine::EngineOptions& worker : workers) { cards.push_back(cardOf(worker, listings)); }
  return cards;
}

}  // namespace gpuowl::app
