// os.h on Windows. Names go to the wide calls, so the code page plays no part.
#ifdef _WIN32

#include <windows.h>
// The rest of Windows' headers need that one first.
#include <delayimp.h>
#include <shellapi.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <span>
#include <system_error>
#include <thread>

#include "base/files.h"
#include "base/os.h"

namespace gpuowl::inline base {

namespace os {
namespace {

void check(bool succeeded) {
  if (!succeeded) { throw std::system_error(static_cast<int>(GetLastError()), std::system_category()); }
}

// A file that another program has open can be neither replaced nor, often, written. Virus scanners, backups and
// AutoPrimeNet each hold ours for a moment, so wait for up to two seconds.
void checkPatiently(const auto& call) {
  for (int triesLeft = 100; !call(); --triesLeft) {
    const DWORD error = GetLastError();
    check(triesLeft > 0 && (error == ERROR_SHARING_VIOLATION || error == ERROR_ACCESS_DENIED));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

HANDLE native(std::intptr_t handle) { return reinterpret_cast<HANDLE>(handle); }

// For a write, the end of the file. For a lock, a byte that no reader needs: locks here keep readers out too.
OVERLAPPED farOffset(DWORD high) {
  OVERLAPPED position{};
  position.Offset = MAXDWORD;
  position.OffsetHigh = high;
  return position;
}

}  // namespace

File::File(const std::filesystem::path& path, Mode mode) : probing(mode == Mode::probe) {
  const DWORD creation = probing ? OPEN_EXISTING : mode == Mode::append ? OPEN_ALWAYS : CREATE_ALWAYS;
  checkPatiently([&] {
    handle = reinterpret_cast<std::intptr_t>(CreateFileW(path.c_str(), probing ? GENERIC_READ : GENERIC_WRITE,
                                                         FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                                                         nullptr, creation, FILE_ATTRIBUTE_NORMAL, nullptr));
    return native(handle) != INVALID_HANDLE_VALUE;
  });
}

File::~File() { CloseHandle(native(handle)); }

void File::write(std::string_view bytes) const {
  for (DWORD written = 0; !bytes.empty(); bytes.remove_prefix(written)) {
    OVERLAPPED end = farOffset(MAXDWORD);
    const auto piece = static_cast<DWORD>(std::min<u64>(bytes.size(), 1 << 24));
    check(WriteFile(native(handle), bytes.data(), piece, &written, &end));
  }
}

void File::truncate(u64 size) const {
  const LARGE_INTEGER end{.QuadPart = static_cast<i64>(size)};
  check(SetFilePointerEx(native(handle), end, nullptr, FILE_BEGIN) && SetEndOfFile(native(handle)));
}

void File::sync() const { check(FlushFileBuffers(native(handle))); }

bool File::tryLock() const {
  OVERLAPPED unread = farOffset(MAXLONG - 1);
  if (LockFileEx(native(handle), (probing ? 0 : LOCKFILE_EXCLUSIVE_LOCK) | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0,
                 &unread)) {
    return true;
  }
  check(GetLastError() == ERROR_LOCK_VIOLATION);
  return false;
}

// No argument may hold a quote or end in a backslash.
Child::Child(const std::filesystem::path& program, const std::vector<std::string>& arguments) {
  std::wstring line = L'"' + program.native() + L'"';
  for (const std::string& word : arguments) { line += L" \"" + textPath(word).native() + L'"'; }
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  PROCESS_INFORMATION made{};
  check(CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, FALSE, DETACHED_PROCESS, nullptr, nullptr,
                       &startup, &made));
  CloseHandle(made.hThread);
  handle = reinterpret_cast<std::intptr_t>(made.hProcess);
}

Child::~Child() {
  if (!hasEnded()) { TerminateProcess(native(handle), 1); }
  CloseHandle(native(handle));
}

bool Child::hasEnded() {
  ended = ended || WaitForSingleObject(native(handle), 0) != WAIT_TIMEOUT;
  return ended;
}

void rename(const std::filesystem::path& from, const std::filesystem::path& to) {
  checkPatiently(
      [&] { return MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH); });
}

// NTFS journals changes to names in order, and rename() writes through.
void syncFolder(const std::filesystem::path& /*folder*/) {}

void onStopSignal(void (*handler)()) {
  static void (*onStop)() = nullptr;
  onStop = handler;
  const PHANDLER_ROUTINE onEvent = [](DWORD event) -> BOOL {
    onStop();
    // When the console closes, Windows ends the process as soon as this thread returns, or after five seconds.
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) { Sleep(INFINITE); }
    return TRUE;
  };
  SetConsoleCtrlHandler(onEvent, TRUE);
}

int terminalColumns() {
  HANDLE output = GetStdHandle(STD_OUTPUT_HANDLE);
  DWORD mode = 0;
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  const bool ansi = GetConsoleMode(output, &mode) && SetConsoleMode(output, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  return ansi && GetConsoleScreenBufferInfo(output, &screen) ? screen.srWindow.Right - screen.srWindow.Left + 1 : 0;
}

std::tm localTime(std::time_t time) {
  std::tm parts{};
  localtime_s(&parts, &time);
  return parts;
}

std::tm utcTime(std::time_t time) {
  std::tm parts{};
  gmtime_s(&parts, &time);
  return parts;
}

std::vector<std::string> arguments(int /*argc*/, char** /*argv*/) {
  SetConsoleOutputCP(CP_UTF8);  // messages repeat these words
  int count = 0;
  wchar_t** words = CommandLineToArgvW(GetCommandLineW(), &count);
  check(words != nullptr);
  std::vector<std::string> texts;
  for (const wchar_t* word : std::span(words, count).subspan(1)) { texts.push_back(pathText(word)); }
  LocalFree(words);
  return texts;
}

std::filesystem::path userCacheFolder() {
  const wchar_t* folder = _wgetenv(L"LOCALAPPDATA");
  return folder != nullptr ? folder : L"";
}

std::filesystem::path ownProgram() {
  std::wstring name(32768, 0);
  name.resize(GetModuleFileNameW(nullptr, name.data(), name.size()));
  return name;
}

}  // namespace os

// OpenCL.dll, the only library that is loaded late, comes with the GPU's driver. Where it is missing, answer the first
// call as it would with no driver installed.
PfnDliHook __pfnDliFailureHook2 = [](unsigned failure, DelayLoadInfo* /*call*/) -> FARPROC {
  if (failure == dliFailLoadLib) { return reinterpret_cast<FARPROC>(GetModuleHandleW(nullptr)); }
  return []() -> INT_PTR { return -1001; };  // CL_PLATFORM_NOT_FOUND_KHR
};

}  // namespace gpuowl::inline base

#endif
