// Does to gpuowl.exe what only a Windows program can, when its own standard input ends.
//   disturb hold FILE       keeps FILE open until then, as a virus scanner would: it cannot be replaced
//   disturb close COMMAND   runs COMMAND, then closes its console, and exits with its status
//   disturb logoff CLASS    tells the window of that class that the session ends
//   disturb                 appends its input to the file `events`, as a program for -notify
//   disturb ... SCRIPT      likewise, as the interpreter of a script named "tell me"
#ifdef _WIN32

#include <windows.h>

#include <cstdio>
#include <cwchar>

namespace {

constexpr int GAVE_UP = 99;

void awaitEndOfInput() {
  while (std::getchar() != EOF) {}
}

int hold(const wchar_t* path) {
  if (CreateFileW(path, GENERIC_READ, FILE_SHARE_READ, nullptr, OPEN_EXISTING, 0, nullptr) == INVALID_HANDLE_VALUE) {
    return GAVE_UP;
  }
  std::puts("held");
  std::fflush(stdout);
  awaitEndOfInput();
  return 0;
}

int keepEvent() {
  std::FILE* events = std::fopen("events", "ab");
  for (int byte = std::getchar(); byte != EOF; byte = std::getchar()) { std::fputc(byte, events); }
  return std::fclose(events);
}

// Wine sends no close event, so follow Windows: run the handlers on a new thread, and end the process when they return.
int closeConsole(wchar_t* command) {
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  PROCESS_INFORMATION child{};
  if (!CreateProcessW(nullptr, command, nullptr, nullptr, TRUE, 0, nullptr, nullptr, &startup, &child)) {
    return GAVE_UP;
  }
  awaitEndOfInput();
  auto* handlers = reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"kernelbase"), "CtrlRoutine"));
  HANDLE thread = CreateRemoteThread(child.hProcess, nullptr, 0, reinterpret_cast<LPTHREAD_START_ROUTINE>(handlers),
                                     reinterpret_cast<void*>(CTRL_CLOSE_EVENT), 0, nullptr);
  WaitForSingleObject(thread, INFINITE);
  DWORD status = GAVE_UP;
  GetExitCodeThread(thread, &status);  // 0 when a clean exit of the process ended the thread
  if (status != 0) { TerminateProcess(child.hProcess, GAVE_UP); }
  WaitForSingleObject(child.hProcess, INFINITE);
  GetExitCodeProcess(child.hProcess, &status);
  return static_cast<int>(status);
}

int logOff(const wchar_t* windowClass) {
  awaitEndOfInput();
  HWND window = FindWindowW(windowClass, nullptr);
  if (window == nullptr || SendMessageW(window, WM_QUERYENDSESSION, 0, ENDSESSION_LOGOFF) == FALSE) { return GAVE_UP; }
  SendMessageW(window, WM_ENDSESSION, TRUE, ENDSESSION_LOGOFF);
  return 0;
}

}  // namespace

int wmain(int argc, wchar_t** argv) {
  if (argc == 1 || std::wcsstr(argv[argc - 1], L"tell me.") != nullptr) { return keepEvent(); }
  if (argc != 3) { return GAVE_UP; }
  if (std::wcscmp(argv[1], L"logoff") == 0) { return logOff(argv[2]); }
  return std::wcscmp(argv[1], L"hold") == 0 ? hold(argv[2]) : closeConsole(argv[2]);
}

#endif
