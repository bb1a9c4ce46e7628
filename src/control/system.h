// The calls to the operating system that only this layer needs. A port supplies one more system_*.cpp.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuowl::control {

// The file names of the programs that other processes run, without their folders.
std::vector<std::string> runningPrograms();

// Whether Detached could start it.
bool isRunnable(const std::filesystem::path& program);

// A program that gets no argument and `input` on its standard input, and whose output goes nowhere. No shell reads
// either. It runs on when this goes.
class Detached {
 public:
  // A `program` without a folder is looked for on the PATH. Throws std::system_error.
  Detached(const std::filesystem::path& program, const std::filesystem::path& folder, std::string_view input);
  Detached(const Detached&) = delete;
  Detached& operator=(const Detached&) = delete;
  ~Detached();

  // Nothing while it runs.
  std::optional<int> exitCode();
  void kill();

 private:
  std::intptr_t handle = 0;
  std::optional<int> code;
};

// Whether standard input and output are a terminal, and no other job has it.
bool hasKeyboard();
// What was typed since the last call. From the first call on, keys need no Enter and are not echoed.
std::string typedKeys();
// Puts the terminal back as it was.
void releaseKeyboard();

}  // namespace gpuowl::control
