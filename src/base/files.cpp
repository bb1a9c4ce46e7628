#include "base/files.h"

#include <fstream>

#include "base/errors.h"

std::optional<std::string> readFile(const std::filesystem::path& path, u64 maxBytes) {
  std::ifstream in(path, std::ios::binary);
  if (!in) { return {}; }
  if (file_size(path) > maxBytes) { throw InputError(path.string() + ": too large"); }
  return std::string(std::istreambuf_iterator<char>(in), {});
}

void replaceFile(const std::filesystem::path& path, std::string_view content) {
  if (path.has_parent_path()) { create_directories(path.parent_path()); }
  auto temporary = std::filesystem::path(path) += ".new";
  if (!(std::ofstream(temporary, std::ios::binary) << content << std::flush)) { throw FileError(path.string() + ": cannot write"); }
  rename(temporary, path);
}
