#include "formats/ini_file.h"

#include "base/text.h"
#include "formats/text_file.h"

namespace gpuowl::inline formats {

std::map<std::string, IniValue> readIniFile(const std::filesystem::path& path) {
  const TextFile lines = TextFile::read(path, 1 << 20);
  std::map<std::string, IniValue> values;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string line = withPlainBlanks(lines[i]);
    const std::size_t equals = line.find('=');
    if (equals == std::string::npos || startsComment(line)) { continue; }
    const std::string value = line.substr(equals + 1, std::min(line.find(" #"), line.find("\t#")) - equals - 1);
    values.insert(
        {lowerCase(trimmed(line.substr(0, equals))), {replaced(std::string(trimmed(value)), "\"", ""), i + 1}});
  }
  return values;
}

}  // namespace gpuowl::inline formats
