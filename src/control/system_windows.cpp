// system.h on Windows.
#ifdef _WIN32

#include <windows.h>
// The rest of Windows' headers need that one first.
#include <tlhelp32.h>

#include <array>
#include <memory>
#include <system_error>

#include "base/files.h"
#include "control/system.h"

namespace gpuowl::control {

namespace fs = std::filesystem;

namespace {

using Handle = std::unique_ptr<void, decltype(&CloseHandle)>;

void check(bool succeeded) {
  if (!succeeded) { throw std::system_error(static_cast<int>(GetLastError()), std::system_category()); }
}

HANDLE native(std::intptr_t handle) { return reinterpret_cast<HANDLE>(handle); }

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

bool isRunnable(const fs::path& program) {
  return SearchPathW(nullptr, program.c_str(), L".exe", 0, nullptr, nullptr) > 0;
}

Detached::Detached(const fs::path& program, const fs::path& folder, std::string_view input) {
  // The pipe holds all of the input, so a program that never reads holds nobody up.
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  const auto size = static_cast<DWORD>(input.size());
  HANDLE readEnd = nullptr, writeEnd = nullptr;
  check(CreatePipe(&readEnd, &writeEnd, &inherited, size + 1));
  const Handle reader(readEnd, CloseHandle);
  DWORD written = 0;
  check(WriteFile(Handle(writeEnd, CloseHandle).get(), input.data(), size, &written, nullptr));
  const Handle nowhere(CreateFileW(L"NUL", GENERIC_WRITE, FILE_SHARE_WRITE, &inherited, OPEN_EXISTING, 0, nullptr),
                       CloseHandle);

  // It inherits only these. With our output or our files, it would hold up those who wait for them to close.
  std::array<HANDLE, 2> streams{reader.get(), nowhere.get()};
  SIZE_T listBytes = 0;
  InitializeProcThreadAttributeList(nullptr, 1, 0, &listBytes);
  std::vector<std::byte> list(listBytes);
  STARTUPINFOEXW startup{};
  startup.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(list.data());
  check(InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &listBytes) &&
        UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, streams.data(),
                                  sizeof streams, nullptr, nullptr));
  startup.StartupInfo.cb = sizeof startup;
  startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
  startup.StartupInfo.hStdInput = reader.get();
  startup.StartupInfo.hStdOutput = startup.StartupInfo.hStdError = nowhere.get();

  std::wstring line = L'"' + fs::path(program).make_preferred().native() + L'"';
  PROCESS_INFORMATION made{};
  check(CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE,
                       CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP | EXTENDED_STARTUPINFO_PRESENT, nullptr,
                       folder.c_str(), &startup.StartupInfo, &made));
  DeleteProcThreadAttributeList(startup.lpAttributeList);
  CloseHandle(made.hThread);
  handle = reinterpret_cast<std::intptr_t>(made.hProcess);
}

Detached::~Detached() { CloseHandle(native(handle)); }

std::optional<int> Detached::exitCode() {
  if (DWORD status = 0; !code && WaitForSingleObject(native(handle), 0) != WAIT_TIMEOUT) {
    GetExitCodeProcess(native(handle), &status);
    code = static_cast<int>(status);
  }
  return code;
}

void Detached::kill() { TerminateProcess(native(handle), 1); }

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
