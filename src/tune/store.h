// What tune.txt remembers of one device.
#pragma once

#include <filesystem>

#include "device/device.h"
#include "plan/search.h"

namespace gpuowl::tune {

using namespace plan;

// The best remembered plan that serves the exponent, among those of `arithmetic` unless that is null. Says once when
// the file has entries that are not for this device and driver.
std::optional<Plan> recallPlan(const std::filesystem::path& file, const device::Description& device,
                               const Arithmetic* arithmetic, u64 exponent);

// Replaces what the entry outdates. `everyType` is whether it beat the other arithmetics. Throws FileError.
void rememberPlan(const std::filesystem::path& file, const device::Description& device, u64 exponent,
                  const Candidate& best, bool thorough, bool everyType);

}  // namespace gpuowl::tune
