// -selftest.
#pragma once

#include "tune/choose.h"

namespace gpuowl::tune {

// Known answers through every arithmetic that the device can run, with its fastest kernels and with plain ones.
bool selftest(const DeviceSetup& setup);

}  // namespace gpuowl::tune
