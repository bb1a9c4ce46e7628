// The text of -h.
#pragma once

#include <string>
#include <vector>

#include "machine/engines.h"

namespace gpuowl::app {

std::string helpText(const std::vector<machine::DeviceListing>& devices);

}  // namespace gpuowl::app
