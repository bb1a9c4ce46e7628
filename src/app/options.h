// What the user asked for, gathered from the pool's config.txt, the folder's config.txt and the command line.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "machine/engines.h"
#include "work/settings.h"

namespace gpuowl::app {

enum class Command { work, help, version, verify, bench, selftest, tune, status, report, nothing };
enum class DeviceKey { number, uid, pci };

struct Options : work::WorkSettings {
  Command command = Command::work;
  std::string argument;  // the command's value, if it has one
  bool json = false;

  std::filesystem::path dir;
  std::optional<u64> residue;

  DeviceKey deviceKey = DeviceKey::number;
  std::string devices;  // a comma list of that key, or "all"; empty for the first device
  bool cacheKernels = true;
  machine::EngineOptions engine;

  std::vector<std::string> notes;  // on settings that mean nothing here
  void note(std::string text);
};

// Also enters the folder that -dir names. Throws InputError, with the file and line of a bad setting.
Options readOptions(const std::vector<std::string>& arguments);

}  // namespace gpuowl::app
