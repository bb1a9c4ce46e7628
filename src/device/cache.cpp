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

// Keeps the newest CACHED_PROGRAMS files, counting those like x.kernel.job that a killed process leaves.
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

std::filesystem::path cacheFile(const Compiler& compiler, const ProgramText& text) {
  const Device& device = *compiler.device;
  const std::string key = fmt::format("{}\n{}\n{} {} {}\n{}\n{}", device.name, device.driver, device.launcher,
                                      compiler.imitatedTier(), text.maxRegisters, text.options, text.source);
  return compiler.cacheDir / (toHex(md5(key)) + ".kernel");
}

std::optional<std::string> cachedBinary(const Compiler& compiler, const ProgramText& text) {
  if (compiler.cacheDir.empty()) { return {}; }
  try {
    const auto content = readFile(cacheFile(compiler, text), MAX_BINARY_BYTES);
    if (!content || content->size() <= SUM_BYTES) { return {}; }
    std::string binary = content->substr(SUM_BYTES);
    return content->starts_with(md5(binary)) ? std::optional(std::move(binary)) : std::nullopt;
  } catch (const std::exception&) { return {}; }
}

std::shared_ptr<Program> loadCached(const Compiler& compiler, const ProgramText& text) {
  const auto binary = cachedBinary(compiler, text);
  try {
    return binary ? compiler.device->context()->load(*binary, text) : nullptr;
  } catch (const DeviceError&) { return {}; }
}

void storeCached(const Compiler& compiler, const ProgramText& text, const Program& program) {
  if (compiler.cacheDir.empty()) { return; }
  try {
    const std::string binary = program.binary();
    replaceFile(cacheFile(compiler, text), md5(binary) + binary);
    removeOldest(compiler.cacheDir);
  } catch (const std::exception&) {
    // The program is compiled again next time.
  }
}

}  // namespace gpuowl::device
