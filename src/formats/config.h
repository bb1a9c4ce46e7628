// `-flag [value]` items, as config.txt and the command line hold them. Which flags exist is not known here.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuowl::inline formats {

struct Setting {
  std::string flag;  // with its dashes; "!" for PRPLL's per-FFT line
  std::optional<std::string> value;
};

// Both throw InputError for a word that follows no flag.
std::vector<Setting> parseArguments(const std::vector<std::string>& words);
// There is no quoting: a value runs up to the next flag or comment, so it may hold blanks, quotes and backslashes.
std::vector<Setting> parseConfigLine(std::string_view line);

// Web pages and word processors turn a flag's hyphen into a dash. This turns it back.
std::string withPlainDash(std::string_view word);

}  // namespace gpuowl::inline formats
