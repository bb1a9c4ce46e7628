// The settings of other programs: AutoPrimeNet's prime.ini, and mfaktc.ini.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace gpuowl::inline formats {

struct IniValue {
  std::string text;
  std::size_t lineNumber = 0;
};

// The first `Name=value` of each name, in lower case, whatever its section. A missing file has none. Throws InputError.
std::map<std::string, IniValue> readIniFile(const std::filesystem::path& path);

}  // namespace gpuowl::inline formats
