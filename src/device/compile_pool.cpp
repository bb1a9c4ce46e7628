#include "device/compile_pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <thread>

#include "base/errors.h"
#include "base/files.h"
#include "base/os.h"
#include "base/stop.h"
#include "base/text.h"
#include "device/cache.h"

namespace gpuowl::device {

namespace fs = std::filesystem;

namespace {

// A helper's arguments are this, a device's number, its launcher, the imitated tier and the cache folder.
constexpr std::string_view HELPER_FLAG = "--compile-jobs";
constexpr u64 MAX_HELPERS = 16;
constexpr u64 DEVICE_BYTES_PER_HELPER = u64{2} << 30;  // its contexts take up to half of that
constexpr u64 MAX_JOB_BYTES = 1 << 20;

fs::path& helperProgram() {
  static fs::path program;
  return program;
}

// It holds a line with the register limit, a line of options and then the source.
fs::path jobFile(const Compiler& compiler, const ProgramText& text) {
  return compiler.cacheDir / (cacheName(compiler, text) + ".job");
}

// True for only one of several processes.
bool take(const fs::path& job) {
  std::error_code ignored;
  return fs::remove(job, ignored);
}

void runAll(const Compiler& compiler, u64 count) {
  const Device& device = *compiler.device;
  const auto isIt = [&](const Device& other) { return other.name == device.name && other.pci == device.pci; };
  const std::vector<std::string> arguments{
      std::string(HELPER_FLAG), std::to_string(std::ranges::find_if(devices(), isIt) - devices().begin()),
      device.launcher, std::to_string(compiler.imitatedTier()), pathText(compiler.cacheDir)};
  std::deque<os::Child> helpers;
  while (helpers.size() < count) { helpers.emplace_back(helperProgram(), arguments); }
  for (Backoff backoff(std::chrono::milliseconds(30)); !helpers.empty();) {
    if (helpers.front().hasEnded()) {
      helpers.pop_front();
    } else if (!backoff.pause()) {
      return;
    }
  }
}

// The jobs that are for this device.
void workOff(const Compiler& compiler) {
  std::error_code unlisted;
  for (const fs::path& file : fs::directory_iterator(compiler.cacheDir, unlisted)) {
    if (file.extension() != ".job") { continue; }
    try {
      const std::string job = readFile(file, MAX_JOB_BYTES).value_or("");
      const size_t options = job.find('\n') + 1, source = job.find('\n', options) + 1;
      const ProgramText text{"job", job.substr(source), job.substr(options, source - 1 - options), 0,
                             static_cast<u32>(toWhole(job.substr(0, options - 1)).value_or(0))};
      if (file == jobFile(compiler, text) && take(file)) { std::ignore = compiler.build(text); }
    } catch (const std::runtime_error&) {
      // Whoever needs this program meets the same error, and reports it.
    }
  }
}

}  // namespace

void setHelperProgram(fs::path program) { helperProgram() = std::move(program); }

u64 helperCount(const Compiler& compiler) {
  if (helperProgram().empty() || compiler.cacheDir.empty()) { return 0; }
  return std::min<u64>(
      {std::thread::hardware_concurrency(), MAX_HELPERS, compiler.device->memoryBytes / DEVICE_BYTES_PER_HELPER});
}

void compileAhead(const Compiler& compiler, std::span<const ProgramText> texts) {
  const u64 most = helperCount(compiler);
  if (most < 2 || !compiler.dumpDir.empty()) { return; }
  std::map<fs::path, const ProgramText*> jobs;
  try {
    for (const ProgramText& text : texts) {
      if (!fileSize(compiler.cacheDir / cacheName(compiler, text))) { jobs[jobFile(compiler, text)] = &text; }
    }
    const u64 count = std::min<u64>(jobs.size(), most);
    if (count < 2) { return; }
    for (const auto& [file, text] : jobs) {
      replaceFile(file, fmt::format("{}\n{}\n{}", text->maxRegisters, text->options, text->source));
    }
    runAll(compiler, count);
  } catch (const std::runtime_error&) {
    // No room for the jobs, or no further process allowed.
  }
  for (const auto& [file, text] : jobs) { take(file); }
  throwIfStopped();
}

bool serveAsHelper(const std::vector<std::string>& arguments) {
  if (arguments.size() != 5 || arguments[0] != HELPER_FLAG) { return false; }
  const auto number = toWhole(arguments[1]), tier = toWhole(arguments[3]);
  if (!number || !tier || *number >= devices().size()) { return true; }
  try {
    const Device* device = &devices()[*number];
    if (device->launcher != arguments[2]) { device = withVendorLauncher(*device); }
    if (device != nullptr) {
      workOff({device, textPath(arguments[4]), {}, Imitation{.tier = static_cast<u32>(*tier)}});
    }
  } catch (const DeviceError&) {
    // The jobs are left to the process that gave them.
  }
  return true;
}

}  // namespace gpuowl::device
