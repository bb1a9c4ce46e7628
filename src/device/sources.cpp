#include "device/sources.h"

#include <fmt/format.h>

namespace gpuowl::device {

std::string splicedSource(std::string_view path) {
  constexpr std::string_view INCLUDE = "#include \"";
  std::string text = fmt::format("#line 1 \"{}\"\n", path);
  std::string_view rest = kernelFiles().at(path);
  for (int number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    if (line.starts_with(INCLUDE)) {
      text += splicedSource(line.substr(INCLUDE.size(), line.size() - INCLUDE.size() - 1));
      text += fmt::format("#line {} \"{}\"\n", number + 1, path);
    } else {
      text.append(line) += '\n';
    }
  }
  return text;
}

}  // namespace gpuowl::device
