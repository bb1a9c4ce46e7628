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

// Whether standard input and output are a terminal, and no other job has it.
bool hasKeyboard();
// What was typed since the last call. From the first call on, keys need no Enter and are not echoed.
std::string typedKeys();
// Puts the terminal back as it was.
void releaseKeyboard();

}  // namespace gpuowl::control
