// Every call to the operating system that the standard library cannot make. A port supplies one more os_*.cpp.
// Failures throw std::system_error. Text is UTF-8.
#pragma once

#include <cstdint>
#include <ctime>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.h"

namespace gpuowl::inline base {

namespace os {

class File {
 public:
  enum class Mode {
    replace,  // created, or emptied
    append,   // created, or written at its end
    probe,    // exists, and is opened only for tryLock(), which then does not keep out other probes
  };

  File(const std::filesystem::path& path, Mode mode);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  void write(std::string_view bytes) const;
  void truncate(u64 size) const;
  void sync() const;
  // Takes a lock that ends when the file is closed or the process dies. False when another File holds it.
  [[nodiscard]] bool tryLock() const;

 private:
  std::intptr_t handle;
  bool probing;
};

// Another process, whose output goes nowhere. It is killed if it still runs when this goes.
class Child {
 public:
  Child(const std::filesystem::path& program, const std::vector<std::string>& arguments);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  bool hasEnded();

 private:
  std::intptr_t handle;
  bool ended = false;
};

// Replaces `to` in one step.
void rename(const std::filesystem::path& from, const std::filesystem::path& to);
// Makes the folder's list of names durable.
void syncFolder(const std::filesystem::path& folder);

// Calls `handler` on Ctrl-C, on a request to terminate and when the terminal closes. It may only set an atomic flag.
void onStopSignal(void (*handler)());
// The width of standard output, or 0 unless it is a terminal that understands ANSI escapes.
int terminalColumns();

std::tm localTime(std::time_t time);
std::tm utcTime(std::time_t time);
// The command line without the program's name.
std::vector<std::string> arguments(int argc, char** argv);
// Where this user's programs keep what they can rebuild; empty when there is no such place.
std::filesystem::path userCacheFolder();
// What starts another copy of this program.
std::filesystem::path ownProgram();

}  // namespace os

}  // namespace gpuowl::inline base
