#include "device/compile_pool.h"

#include <algorithm>
#include <deque>
#include <map>
#include <thread>

#include "base/files.h"
#include "base/os.h"
#include "base/stop.h"
#include "device/cache.h"

namespace gpuowl::device {

namespace fs = std::filesystem;

namespace {

constexpr u64 MAX_HELPERS = 16;
constexpr u64 DEVICE_BYTES_PER_HELPER = u64{2} << 30;  // its context takes up to a quarter of that
constexpr u64 MAX_JOB_BYTES = 1 << 20;

fs::path& helperProgram() {
  static fs::path program;
  return program;
}

// It holds a line of options and then the source.
fs::path jobFile(const Compiler& compiler, const ProgramText& text) {
  return compiler.cacheDir / (cacheName(*compiler.device, text) + ".job");
}

// True for only one of several processes.
bool take(const fs::path& job) {
  std::error_code ignored;
  return fs::remove(job, ignored);
}

void runAll(const Compiler& compiler, u64 count) {
  const auto number = std::ranges::find(devices(), compiler.device->handles, &Device::handles) - devices().begin();
  const std::vector<std::string> arguments{std::string(HELPER_FLAG), std::to_string(number),
                                           pathText(compiler.cacheDir)};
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

}  // namespace

void setHelperProgram(fs::path program) { helperProgram() = std::move(program); }

u64 helperCount(const Compiler& compiler) {
  if (helperProgram().empty() || compiler.cacheDir.empty()) { return 0; }
  return std::min<u64>(
      {std::thread::hardware_concurrency(), MAX_HELPERS, compiler.device->memoryBytes / DEVICE_BYTES_PER_HELPER});
}

void compileAhead(const Compiler& compiler, std::span<const ProgramText> texts) {
  const u64 most = helperCount(compiler);
  if (most < 2) { return; }
  std::map<fs::path, const ProgramText*> jobs;
  try {
    for (const ProgramText& text : texts) {
      if (!fileSize(compiler.cacheDir / cacheName(*compiler.device, text))) { jobs[jobFile(compiler, text)] = &text; }
    }
    const u64 count = std::min<u64>(jobs.size(), most);
    if (count < 2) { return; }
    for (const auto& [file, text] : jobs) { replaceFile(file, text->options + '\n' + text->source); }
    runAll(compiler, count);
  } catch (const std::runtime_error&) {
    // No room for the jobs, or no further process allowed.
  }
  for (const auto& [file, text] : jobs) { take(file); }
  throwIfStopped();
}

void runHelper(const Compiler& compiler) {
  std::error_code unlisted;
  for (const fs::path& file : fs::directory_iterator(compiler.cacheDir, unlisted)) {
    if (file.extension() != ".job") { continue; }
    try {
      const std::string job = readFile(file, MAX_JOB_BYTES).value_or("");
      const size_t lineEnd = job.find('\n');
      const ProgramText text{"job", job.substr(lineEnd + 1), job.substr(0, lineEnd)};
      if (file == jobFile(compiler, text) && take(file)) { std::ignore = compiler.build(text); }
    } catch (const std::runtime_error&) {
      // Whoever needs this program meets the same error, and reports it.
    }
  }
}

}  // namespace gpuowl::device
