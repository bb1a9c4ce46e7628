#include "base/log.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <map>
#include <mutex>
#include <string>

#include "base/os.h"

namespace {

constexpr int BAR_CELLS = 20;

struct Console {
  std::mutex mutex;
  std::map<std::filesystem::path, std::string> bars;  // one for each worker, by its log file
  std::size_t barsDrawn = 0;
  std::function<void(std::string_view)> listener;

  // Prints `lines` where the bars were, and the bars below them.
  void print(std::string_view lines) {
    std::string out = barsDrawn > 0 ? fmt::format("\r\x1b[{}A\x1b[J", barsDrawn) : "";
    out += lines;
    for (const auto& [log, bar] : bars) { out += bar + '\n'; }
    barsDrawn = bars.size();
    // A reader that went away is no reason to stop computing.
    (void)std::fwrite(out.data(), 1, out.size(), stdout);
    (void)std::fflush(stdout);
  }
};

Console& console() {
  static Console instance;
  return instance;
}

std::filesystem::path& threadLog() {
  thread_local std::filesystem::path path;
  return path;
}

std::string timeOfDay() {
  const std::tm now = os::localTime(std::time(nullptr));
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y%m%d %H:%M:%S", &now)};
}

}  // namespace

void logLine(std::string_view line) {
  const std::scoped_lock lock(console().mutex);
  const std::string stamped = fmt::format("{} {}\n", timeOfDay(), line);
  // Opened for each line, so the file can be rotated under us, and logging resumes once a full disk has room.
  if (!threadLog().empty()) { std::ofstream(threadLog(), std::ios::binary | std::ios::app) << stamped; }
  if (console().listener) {
    console().listener(line);
  } else {
    console().print(stamped);
  }
}

void showBar(double fraction, std::string_view text) {
  const int columns = os::terminalColumns();
  const std::scoped_lock lock(console().mutex);
  if (columns == 0 || console().listener) { return; }
  if (text.empty()) {
    console().bars.erase(threadLog());
  } else {
    const std::string filled(fraction > 0 ? static_cast<int>(std::min(fraction, 1.0) * BAR_CELLS) : 0, '#');
    console().bars[threadLog()] = fmt::format("[{:-<{}}] {}", filled, BAR_CELLS, text).substr(0, columns - 1);
  }
  console().print("");
}

LogScope::LogScope(std::filesystem::path path) : outer(std::exchange(threadLog(), std::move(path))) {}
LogScope::~LogScope() { threadLog() = std::move(outer); }

std::filesystem::path currentLog() { return threadLog(); }

void setLogListener(std::function<void(std::string_view)> listener) {
  const std::scoped_lock lock(console().mutex);
  console().listener = std::move(listener);
}
