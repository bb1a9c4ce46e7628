#include "work/exit_code.h"

#include <filesystem>

#include "base/errors.h"
#include "base/log.h"
#include "base/stop.h"
#include "work/locks.h"

namespace gpuowl::work {

ExitCode guarded(const std::function<ExitCode()>& body, ExitCode ifStopped) {
  const auto failure = [](std::string_view cause, ExitCode code) {
    showBar(0, "");
    logError(fmt::format("error: {}", cause));
    return code;
  };
  // clang-format off
  try { return body(); }
  catch (const Stopped&) { return ifStopped == ExitCode::done ? ifStopped : failure("stopped before the end", ifStopped); }
  catch (const InputError& error) { return failure(error.what(), ExitCode::badInput); }
  catch (const FileError& error) { return failure(error.what(), ExitCode::fileSystemFailed); }
  catch (const std::filesystem::filesystem_error& error) { return failure(error.what(), ExitCode::fileSystemFailed); }
  catch (const FolderInUse& error) { return failure(error.what(), ExitCode::folderInUse); }
  catch (const std::bad_alloc&) { return failure("out of memory", ExitCode::deviceFailed); }
  catch (const DeviceError& error) { return failure(error.what(), ExitCode::deviceFailed); }
  catch (const std::system_error& error) { return failure(error.what(), ExitCode::deviceFailed); }  // as for no more threads
  catch (const std::exception& error) { return failure(fmt::format("a fault in gpuowl itself, which should be reported: {}", error.what()), ExitCode::programFault); }
  // clang-format on
}

}  // namespace gpuowl::work
