// A device and what the user asks of it.
#pragma once

#include <set>

#include "gpu/gpu.h"
#include "plan/search.h"

namespace gpuowl::tune {

using namespace plan;

struct DeviceSetup {
  gpu::Gpu gpu;
  PlanRequest request;
  std::set<std::string> limits;  // that make the device look smaller, as -use spells them
};

// Where GIMPS hands out first tests. A CPU would take too long over those.
constexpr u64 wavefront(const Hardware& hardware) { return hardware.cpu ? 100'003 : 140'100'013; }

}  // namespace gpuowl::tune
