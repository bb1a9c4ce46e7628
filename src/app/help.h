// The text of -h.
#pragma once

#include <string>
#include <vector>

#include "machine/engines.h"

std::string helpText(const std::vector<DeviceListing>& devices);
