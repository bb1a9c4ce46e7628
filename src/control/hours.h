// The minutes of the day in which work is allowed, by the local clock.
#pragma once

#include <bitset>
#include <ctime>
#include <string>
#include <string_view>

namespace gpuowl::control {

class Hours {
 public:
  // All day.
  Hours() { allowed.set(); }
  // From "22:00-07:00,12-13". Throws InputError.
  explicit Hours(std::string_view list);

  [[nodiscard]] bool allow(std::time_t time) const;
  // The first allowed minute from `time` on, as "22:00".
  [[nodiscard]] std::string nextStart(std::time_t time) const;
  // How long it takes from `start` until `seconds` of allowed time have passed.
  [[nodiscard]] double secondsToWork(std::time_t start, double seconds) const;
  [[nodiscard]] double shareOfDay() const { return static_cast<double>(allowed.count()) / MINUTES_IN_DAY; }
  // As the constructor takes it.
  [[nodiscard]] const std::string& text() const { return typed; }

 private:
  static constexpr int MINUTES_IN_DAY = 24 * 60;

  std::bitset<MINUTES_IN_DAY> allowed;
  std::string typed = "00:00-24:00";
};

}  // namespace gpuowl::control
