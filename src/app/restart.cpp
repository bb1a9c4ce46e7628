#include "app/restart.h"

#include <atomic>
#include <cstdlib>
#include <system_error>

#include "base/log.h"
#include "base/os.h"
#include "base/stop.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "work/exit_code.h"

namespace gpuowl::app {

namespace {

// Each process tells the next how many in a row have ended early. After a few, the usual retries run out.
constexpr const char* COUNT_VARIABLE = "GPUOWL_RESTARTS";
constexpr u64 MAX_RESTARTS_IN_A_ROW = 3;
constexpr double EARLY_SECONDS = 600;

const Stopwatch sinceStart;
std::atomic<bool> due;
std::chrono::milliseconds restTime = std::chrono::seconds(10);

u64 restartsInARow() {
  const char* const count = std::getenv(COUNT_VARIABLE);
  return count != nullptr && sinceStart.seconds() < EARLY_SECONDS ? toWhole(count).value_or(0) : 0;
}

}  // namespace

bool isRestart() { return std::getenv(COUNT_VARIABLE) != nullptr; }

bool askForRestart() {
  if (stopRequested() || restartsInARow() >= MAX_RESTARTS_IN_A_ROW || due.exchange(true)) { return false; }
  say("Warning: the driver gives this process no new context; gpuowl saves its work and starts again");
  return true;
}

void restIfDue() {
  if (due) { sleepUnlessStopped(restTime); }
}

void setRestBeforeRestart(std::chrono::milliseconds time) { restTime = time; }

int restartIfDue(const std::vector<std::string>& arguments, int code) {
  if (!due || stopRequested()) { return code; }
  try {
    os::startAgain(arguments, COUNT_VARIABLE, std::to_string(restartsInARow() + 1));
  } catch (const std::system_error& error) {
    logError(fmt::format("error: gpuowl cannot start again: {}", error.what()));
  }
  return static_cast<int>(work::ExitCode::deviceFailed);
}

}  // namespace gpuowl::app
