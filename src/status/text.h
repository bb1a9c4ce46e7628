// A folder's status for people: its tables and sentences, which -status prints and the report shows.
#pragma once

#include <string>
#include <vector>

#include "status/survey.h"

namespace gpuowl::status {

// A row of headings and then the others; or none at all.
using Table = std::vector<std::vector<std::string>>;

// A person gets times with units, "2h 25m", where a pipe gets "02:25".
enum class Reader { person, pipe };

Table taskTable(const FolderStatus& status, Reader reader);
Table resultTable(const FolderStatus& status);

// The lines that go above the tables, and those that go below.
std::vector<std::string> findLines(const FolderStatus& status);
std::vector<std::string> statusSummary(const FolderStatus& status);
// A row for each line that a pool's worker holds, and the lines that go below that.
Table poolTable(const FolderStatus& status);
std::vector<std::string> poolLines(const FolderStatus& status);

// `terminalColumns` is 0 for a pipe.
std::string statusText(const FolderStatus& status, std::size_t terminalColumns);

}  // namespace gpuowl::status
