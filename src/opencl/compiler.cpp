#include "opencl/compiler.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <semaphore>
#include <thread>

#include "base/files.h"
#include "base/hash.h"
#include "opencl/cl.h"

namespace {

constexpr size_t REMEMBERED_PROGRAMS = 128;
constexpr size_t CACHED_PROGRAMS = 1000;
constexpr u64 MAX_BINARY_BYTES = 64 << 20;

// A cached file is the binary's MD5 and then the binary, since drivers crash on damaged ones.
constexpr size_t SUM_BYTES = 16;

std::optional<cl::Program> loadCached(const Device& device, const std::filesystem::path& file,
                                      const ProgramText& text) {
  try {
    const auto content = readFile(file, MAX_BINARY_BYTES);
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

std::string binaryOf(const cl::Program& program) {
  const auto binary = program.getInfo<CL_PROGRAM_BINARIES>().at(0);
  return {binary.begin(), binary.end()};
}

void storeCached(const std::filesystem::path& file, const cl::Program& program) {
  try {
    const std::string binary = binaryOf(program);
    replaceFile(file, md5(binary) + binary);
    std::vector<std::pair<std::filesystem::file_time_type, std::filesystem::path>> byAge;
    for (const auto& path : listFolder(file.parent_path())) {
      if (path.extension() == file.extension()) { byAge.emplace_back(last_write_time(path), path); }
    }
    std::ranges::sort(byAge);
    for (size_t i = CACHED_PROGRAMS; i < byAge.size(); ++i) { removePath(byAge[i - CACHED_PROGRAMS].second); }
  } catch (const std::exception&) {
    // Without the cache the next start is only slower.
  }
}

cl::Program compile(const Device& device, const ProgramText& text) {
  cl::Program program(device.context(), text.source);
  try {
    program.build(text.options.c_str());
  } catch (const cl::BuildError& error) {
    std::string log = error.getBuildLog().empty() ? "" : error.getBuildLog()[0].second;
    log.erase(0, log.rfind('\n', log.find("error")) + 1);
    throw DeviceError(
        fmt::format("kernel {} did not build: {}", text.name, log.substr(0, std::min<size_t>(300, log.find('\n')))));
  }
  return program;
}

cl::Program obtain(const Compiler& compiler, const ProgramText& text, const std::string& key) {
  static std::counting_semaphore<> cores(std::max(1U, std::thread::hardware_concurrency()));
  cores.acquire();
  const std::shared_ptr<void> release(nullptr, [](void*) { cores.release(); });

  const auto file = compiler.cacheDir / (key + ".kernel");
  auto program = compiler.cacheDir.empty() ? std::nullopt : loadCached(*compiler.device, file, text);
  if (!compiler.dumpDir.empty()) { replaceFile(compiler.dumpDir / (text.name + ".cl"), text.source); }
  if (!program) {
    program = compile(*compiler.device, text);
    if (!compiler.cacheDir.empty()) { storeCached(file, *program); }
  }
  if (!compiler.dumpDir.empty()) {
    replaceFile(compiler.dumpDir / (text.name + ".bin"), binaryOf(*program));
    replaceFile(compiler.dumpDir / (text.name + ".log"),
                program->getBuildInfo<CL_PROGRAM_BUILD_LOG>(compiler.device->handle()));
  }
  return *program;
}

}  // namespace

PendingProgram Compiler::build(ProgramText text) const {
  struct Remembered {
    const Device* device;
    std::string key;
    PendingProgram program;
  };
  static std::mutex mutex;
  static auto* const remembered = new std::deque<Remembered>;  // never destroyed, like the devices

  const std::string key =
      toHex(md5(fmt::format("{}\n{}\n{}\n{}", device->name, device->driver, text.options, text.source)));
  const std::scoped_lock lock(mutex);
  for (const Remembered& known : *remembered) {
    if (known.device == device && known.key == key) { return known.program; }
  }
  if (remembered->size() == REMEMBERED_PROGRAMS) { remembered->pop_front(); }
  const auto work = [compiler = *this, text = std::move(text), key] {
    return std::make_shared<const cl::Program>(onDevice([&] { return obtain(compiler, text, key); }));
  };
  remembered->push_back({device, key, std::async(std::launch::async, work)});
  return remembered->back().program;
}
