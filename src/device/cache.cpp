#include "device/cache.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "base/hash.h"

namespace gpuowl::device {

namespace {

constexpr size_t CACHED_PROGRAMS = 1000;
constexpr u64 MAX_BINARY_BYTES = 64 << 20;

// A cached file is the binary's MD5 and then the binary, since drivers crash on damaged ones.
constexpr size_t SUM_BYTES = 16;

// Also what a killed helper left, whose name goes on after the ".kernel".
void removeOldest(const std::filesystem::path& folder) {
  std::vector<std::pair<std::filesystem::file_time_type, std::filesystem::path>> byAge;
  for (const auto& path : listFolder(folder)) {
    if (path.extension() == ".kernel" || path.stem().extension() == ".kernel") {
      byAge.emplace_back(last_write_time(path), path);
    }
  }
  std::ranges::sort(byAge);
  for (size_t i = CACHED_PROGRAMS; i < byAge.size(); ++i) { removePath(byAge[i - CACHED_PROGRAMS].second); }
}

}  // namespace

std::string cacheName(const Compiler& compiler, const ProgramText& text) {
  const Device& device = *compiler.device;
  return toHex(md5(fmt::format("{}\n{}\n{} {} {}\n{}\n{}", device.name, device.driver, device.launcher,
                               compiler.imitatedTier(), text.maxRegisters, text.options, text.source))) +
         ".kernel";
}

std::shared_ptr<Program> loadCached(const Compiler& compiler, const ProgramText& text) {
  if (compiler.cacheDir.empty()) { return {}; }
  try {
    const auto content = readFile(compiler.cacheDir / cacheName(compiler, text), MAX_BINARY_BYTES);
    if (!content || content->size() <= SUM_BYTES) { return {}; }
    const std::string binary = content->substr(SUM_BYTES);
    return content->starts_with(md5(binary)) ? compiler.device->context()->load(binary, text) : nullptr;
  } catch (const std::exception&) { return {}; }
}

void storeCached(const Compiler& compiler, const ProgramText& text, const Program& program) {
  if (compiler.cacheDir.empty()) { return; }
  try {
    const std::string binary = program.binary();
    replaceFile(compiler.cacheDir / cacheName(compiler, text), md5(binary) + binary);
    removeOldest(compiler.cacheDir);
  } catch (const std::exception&) {
    // The program is compiled again next time.
  }
}

}  // namespace gpuowl::device
