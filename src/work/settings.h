// Where work comes from, where its results go, and in whose name.
#pragma once

#include <filesystem>
#include <string>

#include "run/settings.h"

namespace gpuowl::work {

struct WorkSettings {
  std::filesystem::path pool;
  std::filesystem::path results;
  std::string user;
  std::string computer;

  std::string taskLine;  // -prp, -ll or -pm1, as a work line
  bool wait = false;
  bool smallest = false;
  u64 b1 = 0;
  u64 b2 = 0;
  u64 b2Ratio = 0;
  run::RunSettings run;
};

}  // namespace gpuowl::work
