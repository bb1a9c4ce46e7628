// From -device, -uid, -pci and -workers to the device of each worker.
#pragma once

#include <vector>

#include "app/options.h"

// One entry for each worker, never none. Throws InputError for a device that is not among `listings`.
std::vector<EngineOptions> workerEngines(const Options& options, const std::vector<DeviceListing>& listings);
