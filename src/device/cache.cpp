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

std::string cacheName(const Device& device, const ProgramText& text) {
  return toHex(md5(fmt::format("{}\n{}\n{}\n{}", device.name, device.driver, text.options, text.source))) + ".kernel";
}

std::optional<cl::Program> loadCached(const Compiler& compiler, const ProgramText& text) {
  if (compiler.cacheDir.empty()) { return {}; }
  const Device& device = *compiler.device;
  try {
    const auto content = readFile(compiler.cacheDir / cacheName(device, text), MAX_BINARY_BYTES);
    if (!content || content->size() <= SUM_BYTES ||
        !content->starts_with(md5(std::string_view(*content).substr(SUM_BYTES)))) {
      return {};
    }
    cl::Program program(device.context(), {device.handle()},
                        cl::Program::Binaries{{content->begin() + SUM_BYTES, content->end()}});
    program.build(text.options.c_str());
    return program;
  } catch (const std::exception&) { return {}; }
}

void storeCached(const Compiler& compiler, const ProgramText& text, const cl::Program& program) {
  if (compiler.cacheDir.empty()) { return; }
  try {
    const std::string binary = binaryOf(program);
    replaceFile(compiler.cacheDir / cacheName(*compiler.device, text), md5(binary) + binary);
    removeOldest(compiler.cacheDir);
  } catch (const std::exception&) {
    // The program is compiled again next time.
  }
}

std::string binaryOf(const cl::Program& program) {
  const auto binary = program.getInfo<CL_PROGRAM_BINARIES>().at(0);
  return {binary.begin(), binary.end()};
}

}  // namespace gpuowl::device
