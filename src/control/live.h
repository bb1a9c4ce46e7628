// What the running copy is doing, as it tells -status and the orders: .gpuowl.live in the work folder, one JSON object.
// It is rewritten every few seconds and stays after the run, so its age shows whether the copy is frozen.
#pragma once

#include <ctime>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/modulus.h"
#include "base/types.h"
#include "control/sensors.h"

namespace gpuowl::control {

constexpr std::time_t LIVE_SECONDS = 2;     // between two writings
constexpr std::time_t FROZEN_SECONDS = 30;  // without one

struct LiveProgress {
  std::string work;  // as kindName() gives it
  std::string tag;   // of its progress lines
  u64 iteration = 0;
  double percent = 0;
  std::optional<double> microsPerIteration;
  std::optional<double> busySecondsLeft;
  std::time_t lastProgress = 0;
};

// The task that a worker runs, or ran last. The exponent is 0 before its first, and once it has obeyed -finish.
struct LiveTask : LiveProgress {
  Modulus modulus{};
};

struct LiveWorker {
  std::string device;
  SensorReading reading;
  double share = 1;  // of the time, as -throttle and -maxTemp leave it
  bool stalled = false;
  LiveTask task;
};

// Of the AutoPrimeNet that -join keeps running.
enum class ClientState { none, running, down };

struct LiveState {
  std::time_t time = 0;
  std::string pauseReason;  // empty when work is allowed
  bool pauseOrdered = false;
  bool paused = false;  // there is a reason, and every worker has saved and left its device
  bool finishing = false;
  bool stopping = false;
  bool ended = false;
  bool restarts = false;  // it has ended, and a new process is taking its place
  std::string hours;
  std::vector<LiveWorker> workers;
  ClientState client = ClientState::none;
  std::time_t deadline = 0;  // by -maxTime; 0 for none

  // For a copy whose lock is out of reach.
  [[nodiscard]] bool isFresh() const { return !ended && isRecent(); }
  [[nodiscard]] bool isRecent() const { return std::time(nullptr) - time <= FROZEN_SECONDS; }
};

inline std::filesystem::path liveFile(const std::filesystem::path& folder) { return folder / ".gpuowl.live"; }
// A pool's worker keeps a copy beside its record there, for machines that cannot reach its folder.
inline std::filesystem::path liveFileBeside(std::filesystem::path record) { return record += ".live"; }

// Failures are ignored: only -status is the poorer for them.
void writeLive(const std::filesystem::path& file, const LiveState& state);
// Nothing when the file is missing or damaged.
std::optional<LiveState> readLive(const std::filesystem::path& file);

}  // namespace gpuowl::control
