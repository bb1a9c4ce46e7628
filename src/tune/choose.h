// Choosing the plan for a task, and those to fall back on.
#pragma once

#include <filesystem>

#include "engine/engine.h"
#include "gpu/gpu.h"
#include "plan/search.h"

namespace gpuowl::tune {

using namespace plan;

// A device and what the user asks of it.
struct DeviceSetup {
  gpu::Gpu gpu;
  PlanRequest request;
  std::filesystem::path tuneFile;  // empty remembers nothing
};

// The remembered plan; else for a long run the fastest of a few that are timed now; else the most promising.
Plan choosePlan(const DeviceSetup& setup, u64 exponent, u64 squarings);

// That plan, then a larger one, then that one with plain kernels. Throws InputError when none can run.
std::unique_ptr<EngineSource> gpuEngines(const DeviceSetup& setup, u64 exponent, u64 squarings);

// Up to `count` of the candidates, best first, passing over those too like one already taken or `within` times slower.
std::vector<Plan> shortList(const std::vector<Candidate>& candidates, size_t count, double within);

}  // namespace gpuowl::tune
