// -report: a folder's status and the history in its logs, as one self-contained HTML page.
#pragma once

#include <string>

#include "status/survey.h"

namespace gpuowl::status {

std::string reportPage(const FolderStatus& status);

}  // namespace gpuowl::status
