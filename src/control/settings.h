// How a run shares its cards, and whom it tells of what happens.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "control/hours.h"

namespace gpuowl::control {

struct ControlSettings {
  double share = 1;                     // -throttle: of the time, above 0
  Hours hours;                          // -hours
  std::vector<std::string> pauseWhile;  // -pauseWhile: names of programs
  std::optional<double> maxCelsius;     // -maxTemp
  std::string notify;                   // -notify: a program; empty for none
  std::filesystem::path pool;           // that the folder works for, if any
  bool keepsHistory = true;             // of the cards' errors
  double watchdogSeconds = 120;         // -watchdog; 0 for none
  std::optional<double> maxSeconds;     // -maxTime
  bool isRestart = false;               // this process goes on with the run of the last one, whose orders still hold
};

}  // namespace gpuowl::control
