// system.h on Windows.
#ifdef _WIN32

#include <windows.h>
// The rest of Windows' headers need that one first.
#include <tlhelp32.h>

#include <array>
#include <memory>

#include "base/files.h"
#include "control/system.h"

namespace gpuowl::control {

namespace fs = std::filesystem;

namespace {

using Handle = std::unique_ptr<void, decltype(&CloseHandle)>;

}  // namespace

std::vector<std::string> runningPrograms() {
  std::vector<std::string> names;
  const Handle list(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0), CloseHandle);
  PROCESSENTRY32W entry{};
  entry.dwSize = sizeof entry;
  for (BOOL found = Process32FirstW(list.get(), &entry); found; found = Process32NextW(list.get(), &entry)) {
    if (entry.th32ProcessID != GetCurrentProcessId()) { names.push_back(pathText(entry.szExeFile)); }
  }
  return names;
}

bool hasKeyboard() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mode) &&
         GetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), &mode);
}

std::string typedKeys() {
  std::string keys;
  HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
  INPUT_RECORD record{};
  for (DWORD count = 0; hasKeyboard() && GetNumberOfConsoleInputEvents(input, &count) && count > 0 &&
                        ReadConsoleInputW(input, &record, 1, &count);) {
    const KEY_EVENT_RECORD& key = record.Event.KeyEvent;
    if (record.EventType == KEY_EVENT && key.bKeyDown && key.uChar.UnicodeChar > 0 && key.uChar.UnicodeChar < 128) {
      keys += static_cast<char>(key.uChar.UnicodeChar);
    }
  }
  return keys;
}

// Reading the console's events needs no change of its mode.
void releaseKeyboard() {}

}  // namespace gpuowl::control

#endif
