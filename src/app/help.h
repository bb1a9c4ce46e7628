// The text of -h.
#pragma once

#include <string>
#include <vector>

#include "app/engines.h"

std::string helpText(const std::vector<DeviceListing>& devices);
