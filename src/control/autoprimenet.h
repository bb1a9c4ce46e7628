// The user's own AutoPrimeNet, unmodified, as a child of ours. It alone uses the network.
#pragma once

#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "control/governor.h"

namespace gpuowl::control {

// The program, and its arguments.
using CommandLine = std::vector<std::string>;

// The command that starts it, which has been tried. It is autoprimenet.py in the folder, or autoprimenet beside this
// program or on the PATH. Throws InputError, with the command that gets what is missing.
CommandLine findAutoPrimeNet(const std::filesystem::path& folder);

// Runs it in the work folder for as long as this lives, and starts it again when it dies.
class ClientKeeper {
 public:
  ClientKeeper(Shared& processShared, CommandLine client, std::vector<std::string> settings);

 private:
  void keep(const std::stop_token& end);
  void sendTheRest() const;

  Shared& shared;
  CommandLine command;
  std::vector<std::string> flags;
  std::jthread thread;  // last: it uses the members above
};

}  // namespace gpuowl::control
