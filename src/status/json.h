// A folder's status for scripts. Version 1 may gain fields, and keeps those that it has.
#pragma once

#include <string>

#include "status/survey.h"

namespace gpuowl::status {

std::string statusJson(const FolderStatus& status);

}  // namespace gpuowl::status
