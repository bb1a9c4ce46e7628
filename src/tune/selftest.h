// -selftest.
#pragma once

#include "tune/store.h"

namespace gpuowl::tune {

// Known answers through every arithmetic that the device can run, with its fastest kernels and with plain ones, and
// then through the plan that a first test would get. Throws Stopped, unless a plan has failed by then.
bool selftest(const DeviceSetup& setup, PlanStore& store);

}  // namespace gpuowl::tune
