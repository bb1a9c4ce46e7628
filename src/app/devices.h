// From -device, -uid, -pci and -workers to the device of each worker.
#pragma once

#include <vector>

#include "app/options.h"
#include "control/card.h"
#include "machine/listing.h"

namespace gpuowl::app {

// One entry for each worker, never none. Throws InputError for a device that is not among `listings`.
std::vector<machine::EngineOptions> workerEngines(const Options& options,
                                                  const std::vector<machine::DeviceListing>& listings);

// What each of them computes on.
std::vector<control::CardName> cardsOf(const std::vector<machine::EngineOptions>& workers,
                                       const std::vector<machine::DeviceListing>& listings);

}  // namespace gpuowl::app
