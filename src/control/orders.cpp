#include "control/orders.h"

#include <fmt/format.h>

#include <array>
#include <fstream>

#include "base/errors.h"
#include "base/files.h"
#include "base/stop.h"
#include "base/stopwatch.h"
#include "control/live.h"
#include "work/locks.h"

namespace gpuowl::control {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

namespace {

constexpr std::array<std::string_view, 4> FILE_NAMES{".gpuowl.pause", ".gpuowl.resume", ".gpuowl.finish",
                                                     ".gpuowl.stop"};  // by Order
constexpr auto POLL = 50ms;
constexpr double ANSWER_SECONDS = 10;

fs::path fileOf(const fs::path& folder, Order order) { return folder / FILE_NAMES.at(static_cast<std::size_t>(order)); }

std::string nameOf(const fs::path& folder) { return pathText(fs::weakly_canonical(folder)); }

bool isRunning(const fs::path& folder) { return work::FolderLock::linesInHand(folder).has_value(); }

bool isHeard(Order order, const LiveState& state) {
  switch (order) {
    case Order::pause: return state.pauseOrdered;
    case Order::resume: return !state.pauseOrdered;
    case Order::finish: return state.finishing;
    case Order::stop: return state.stopping;
  }
  return false;
}

// An order's file, for as long as its sender waits.
class Posted {
 public:
  explicit Posted(fs::path orderFile) : file(std::move(orderFile)) { post(); }
  Posted(const Posted&) = delete;
  Posted& operator=(const Posted&) = delete;
  ~Posted() {
    std::error_code ignored;
    fs::remove(file, ignored);
  }

  void post() const {
    if (!std::ofstream(file)) { throw FileError(fmt::format("{}: cannot be made", pathText(file))); }
  }
  [[nodiscard]] bool isTaken() const { return !fileSize(file); }

 private:
  fs::path file;
};

void nap() {
  if (!sleepUnlessStopped(POLL)) { throw Stopped(); }
}

// The copy's state once it has heard the order; nothing when it has exited.
std::optional<LiveState> deliver(const fs::path& folder, Order order) {
  const Posted posted(fileOf(folder, order));
  for (const Stopwatch waiting; waiting.seconds() < ANSWER_SECONDS; nap()) {
    if (!isRunning(folder)) { return {}; }
    if (!posted.isTaken()) { continue; }
    nap();  // for it to write its state
    if (auto state = readLive(liveFile(folder)); state && !state->ended && isHeard(order, *state)) { return state; }
    posted.post();
  }
  throw DeviceError(
      fmt::format("the gpuowl in {} does not answer: it is frozen, or older than this one", nameOf(folder)));
}

}  // namespace

std::vector<Order> takeOrders(const fs::path& folder) {
  std::vector<Order> orders;
  for (const Order order : {Order::pause, Order::resume, Order::finish, Order::stop}) {
    if (std::error_code ignored; fs::remove(fileOf(folder, order), ignored)) { orders.push_back(order); }
  }
  return orders;
}

std::string giveOrder(const fs::path& folder, Order order, double patienceSeconds) {
  if (!isRunning(folder)) { throw InputError(fmt::format("no gpuowl is running in {}", nameOf(folder))); }
  std::optional<LiveState> state = deliver(folder, order);
  if (state && state->workers.empty() && order != Order::stop) {
    throw InputError(fmt::format("the gpuowl in {} is tuning, and obeys only -stop", nameOf(folder)));
  }
  const auto isOnItsWay = [&] {
    return order == Order::stop || (order == Order::pause && state->pauseOrdered && !state->paused);
  };
  for (const Stopwatch waiting; state && isOnItsWay(); nap()) {
    if (waiting.seconds() > patienceSeconds) {
      throw DeviceError("gpuowl has the order, but is in a long step; see -status");
    }
    state = isRunning(folder) ? readLive(liveFile(folder)).value_or(*state) : std::optional<LiveState>();
  }
  if (!state) { return "gpuowl has stopped"; }

  const std::string wait = state->pauseReason.empty() ? "" : fmt::format(", but is paused {}", state->pauseReason);
  if (order == Order::finish) { return "gpuowl will exit after the tasks under way" + wait; }
  if (state->pauseOrdered) { return "gpuowl is paused: it has saved, and left the device. -resume goes on"; }
  return wait.empty() ? "gpuowl goes on" : "gpuowl would go on" + wait;
}

}  // namespace gpuowl::control
