// system.h on Linux.
#ifndef _WIN32

#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <mutex>

#include "base/text.h"
#include "control/system.h"

namespace gpuowl::control {

namespace fs = std::filesystem;

namespace {

// Empty when the process has gone meanwhile.
std::string firstItem(const fs::path& file, char end) {
  std::ifstream stream(file);
  std::string item;
  std::getline(stream, item, end);
  return item;
}

std::mutex terminalMutex;
std::optional<termios> terminalBefore;

}  // namespace

std::vector<std::string> runningPrograms() {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry("/proc", error), end; entry != end; entry.increment(error)) {
    const std::string id = entry->path().filename();
    if (!isDigits(id) || id == std::to_string(getpid())) { continue; }
    const std::string command = firstItem(entry->path() / "cmdline", '\0');
    if (command.empty()) { continue; }                                 // a zombie, or a thread of the kernel
    names.push_back(command.substr(command.find_last_of("/\\") + 1));  // Wine's programs have backslashes
    names.push_back(firstItem(entry->path() / "comm", '\n'));          // a script's own name, up to 15 characters
  }
  return names;
}

// A job in the background that touched the terminal would be suspended.
bool hasKeyboard() { return isatty(STDOUT_FILENO) != 0 && tcgetpgrp(STDIN_FILENO) == getpgrp(); }

std::string typedKeys() {
  const std::scoped_lock lock(terminalMutex);
  termios mode{};
  if (!hasKeyboard() || tcgetattr(STDIN_FILENO, &mode) != 0) { return {}; }
  if ((mode.c_lflag & ICANON) != 0) {  // at first, and again after Ctrl-Z
    terminalBefore = mode;
    mode.c_lflag &= ~(ICANON | ECHO);
    mode.c_cc[VMIN] = mode.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &mode);
  }
  std::array<char, 4096> keys{};
  pollfd input{STDIN_FILENO, POLLIN, 0};
  const ssize_t count = poll(&input, 1, 0) > 0 ? read(STDIN_FILENO, keys.data(), keys.size()) : 0;
  return {keys.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
}

void releaseKeyboard() {
  const std::scoped_lock lock(terminalMutex);
  if (terminalBefore && hasKeyboard()) { tcsetattr(STDIN_FILENO, TCSANOW, &*terminalBefore); }
  terminalBefore.reset();
}

}  // namespace gpuowl::control

#endif
