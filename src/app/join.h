// -join: from a user name to a folder that works for GIMPS.
#pragma once

#include "app/options.h"
#include "control/controller.h"

namespace gpuowl::app {

// It ends the line in config.txt that -join keeps.
constexpr std::string_view JOIN_MARK = "  # from -join, which rewrites this line";

// A kind of work that PrimeNet hands out, as it is today.
struct Offer {
  std::string_view key;  // for -work
  std::string_view name;
  std::string_view mode;  // AutoPrimeNet's flag, and its key in prime.ini
  int preference;         // PrimeNet's number
  u64 exponent = 0;       // 0 for work of many sizes, which is taken only on request
  double squaringsPerBit = 0;
  bool makesProof = false;
  double mostDays = 0;  // in good time
};

// What a card has shown.
struct Ability {
  std::function<double(u64 exponent, double squarings)> days;  // by the clock; infinite for work that does not fit
  u64 diskBytes = 0;                                           // for one worker
};

// Throws InputError.
const Offer& offerNamed(std::string_view key);

// The most valuable that is finished in good time and has room for its proof, or else the lightest.
const Offer& bestOffer(const Ability& ability);

// Checks each card and the disk, chooses the work, has config.txt remember the user, and starts the client. Throws
// InputError when that is missing, DeviceError or FileError.
void join(const Options& options, const std::vector<machine::EngineOptions>& workers, control::Controller& controller);

}  // namespace gpuowl::app
