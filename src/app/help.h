// The text of -h.
#pragma once

#include <string>
#include <vector>

#include "machine/listing.h"

namespace gpuowl::app {

std::string helpText(const std::vector<machine::DeviceListing>& devices);

}  // namespace gpuowl::app
