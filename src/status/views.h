// A folder's status for people and for scripts.
#pragma once

#include <string>
#include <vector>

#include "status/survey.h"

namespace gpuowl::status {

// Headings, then a row for each of the first tasks.
std::vector<std::vector<std::string>> statusTable(const FolderStatus& status);
// The lines that go below the table.
std::vector<std::string> statusSummary(const FolderStatus& status);

std::string statusText(const FolderStatus& status);
std::string statusJson(const FolderStatus& status);

}  // namespace gpuowl::status
