// -health: one line and a verdict, for scripts. It reads only what the running copies publish, so it is quick.
#pragma once

#include <filesystem>
#include <string>

namespace gpuowl::status {

struct Checkup {
  bool isGood = false;
  std::string text;
};

// Good when a copy runs in the folder or for it as a pool, and none is frozen or stalled or has lost its client.
Checkup checkUp(const std::filesystem::path& folder);

}  // namespace gpuowl::status
