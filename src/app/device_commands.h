// The commands that check or measure a device, or check a number on it. They take no lock and keep no log.
#pragma once

#include <vector>

#include "app/options.h"
#include "control/card.h"
#include "work/exit_code.h"

namespace gpuowl::app {

// -residue, -verify, -stress, -bench or -selftest, on each of `engines`.
work::ExitCode runOnDevices(const Options& options, const std::vector<machine::EngineOptions>& engines,
                            const std::vector<control::CardName>& cards);

}  // namespace gpuowl::app
