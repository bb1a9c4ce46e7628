// A device as its owner knows it: by a name, with sensors, and with the share of the time that its heat allows.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>

#include "control/sensors.h"

namespace gpuowl::control {

constexpr std::string_view CPU_ID = "gmp";

struct CardName {
  std::string label;  // for people: "device 0 (NVIDIA H100)"
  std::string id;     // stays when the cards are numbered anew: the uid, or else the PCI address; at worst the label
  std::string pci;    // may be empty
};

class WatchedCard {
 public:
  explicit WatchedCard(CardName cardName) : name(std::move(cardName)) {}

  // Takes the reading of each half second, and steers the heat's share so as to stay below `maxCelsius`.
  void take(const SensorReading& newReading, std::optional<double> maxCelsius);
  [[nodiscard]] SensorReading reading() const;
  [[nodiscard]] double coolShare() const { return share; }

  const CardName name;
  std::atomic<int> busyWorkers = 0;  // those that have a task and are not paused

 private:
  mutable std::mutex mutex;
  SensorReading last;
  std::atomic<double> share = 1;
};

}  // namespace gpuowl::control
