// -report: a folder's status and the history in its logs, as one self-contained HTML page.
#pragma once

#include <string>

#include "app/status.h"

std::string reportPage(const FolderStatus& status);
