#include "device/compiler.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "base/files.h"
#include "device/cache.h"

namespace gpuowl::device {

namespace {

constexpr size_t REMEMBERED_PROGRAMS = 128;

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

cl::Program obtain(const Compiler& compiler, const ProgramText& text) {
  auto program = loadCached(compiler, text);
  if (!compiler.dumpDir.empty()) { replaceFile(compiler.dumpDir / (text.name + ".cl"), text.source); }
  if (!program) {
    program = compile(*compiler.device, text);
    storeCached(compiler, text, *program);
  }
  if (!compiler.dumpDir.empty()) {
    replaceFile(compiler.dumpDir / (text.name + ".bin"), binaryOf(*program));
    replaceFile(compiler.dumpDir / (text.name + ".log"),
                program->getBuildInfo<CL_PROGRAM_BUILD_LOG>(compiler.device->handle()));
  }
  return *program;
}

}  // namespace

cl::Program Compiler::build(const ProgramText& text) const {
  struct Remembered {
    const Device* device;
    std::string name;
    cl::Program program;
  };
  static std::mutex mutex;
  static auto* const remembered = new std::deque<Remembered>;  // never destroyed, like the devices

  const std::string name = cacheName(*device, text);
  const std::scoped_lock lock(mutex);
  for (const Remembered& known : *remembered) {
    if (known.device == device && known.name == name) { return known.program; }
  }
  if (remembered->size() == REMEMBERED_PROGRAMS) { remembered->pop_front(); }
  remembered->push_back({device, name, onDevice([&] { return obtain(*this, text); })});
  return remembered->back().program;
}

}  // namespace gpuowl::device
