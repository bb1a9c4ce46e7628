#include "control/orders.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <fstream>
#include <future>

#include "base/errors.h"
#include "base/files.h"
#include "base/stop.h"
#include "base/stopwatch.h"
#include "control/live.h"
#include "work/locks.h"
#include "work/pool.h"

namespace gpuowl::control {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

namespace {

constexpr std::array<std::string_view, 4> ENDINGS{".pause", ".resume", ".finish", ".stop"};  // by Order
constexpr auto POLL = 50ms;
constexpr double ANSWER_SECONDS = 10;

fs::path fileOf(const Inbox& inbox, Order order) {
  return fs::path(inbox.stem) += ENDINGS.at(static_cast<std::size_t>(order));
}

std::string nameOf(const fs::path& folder) { return pathText(fs::weakly_canonical(folder)); }
std::string nameOf(const Inbox& inbox) { return inbox.name.empty() ? nameOf(inbox.folder) : inbox.name; }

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
std::optional<LiveState> deliver(const Inbox& inbox, Order order) {
  const Posted posted(fileOf(inbox, order));
  for (const Stopwatch waiting; waiting.seconds() < ANSWER_SECONDS; nap()) {
    if (!inbox.state()) { return {}; }
    if (!posted.isTaken()) { continue; }
    nap();  // for it to write its state
    if (auto state = inbox.state(); state && state->time != 0 && isHeard(order, *state)) { return state; }
    posted.post();
  }
  throw DeviceError(
      fmt::format("the gpuowl in {} does not answer: it is frozen, or older than this one", nameOf(inbox)));
}

std::string effectOf(const Inbox& inbox, Order order, double patienceSeconds) {
  std::optional<LiveState> state = deliver(inbox, order);
  if (state && state->workers.empty() && order != Order::stop) {
    throw InputError(fmt::format("the gpuowl in {} is tuning, and obeys only -stop", nameOf(inbox)));
  }
  const auto isOnItsWay = [&] {
    return order == Order::stop || (order == Order::pause && state->pauseOrdered && !state->paused);
  };
  for (const Stopwatch waiting; state && isOnItsWay(); nap()) {
    if (waiting.seconds() > patienceSeconds) {
      throw DeviceError(
          fmt::format("the gpuowl in {} has the order, but is in a long step; see -status", nameOf(inbox)));
    }
    state = inbox.state();
  }
  if (!state) { return "gpuowl has stopped"; }

  const std::string wait = state->pauseReason.empty() ? "" : fmt::format(", but is paused {}", state->pauseReason);
  if (order == Order::finish) { return "gpuowl will exit after the tasks under way" + wait; }
  if (state->pauseOrdered) { return "gpuowl is paused: it has saved, and left the device. -resume goes on"; }
  return wait.empty() ? "gpuowl goes on" : "gpuowl would go on" + wait;
}

}  // namespace

std::vector<Inbox> Inbox::allOf(const fs::path& folder) {
  std::vector<Inbox> all{in(folder)};
  for (const work::PoolWorker& worker : work::poolWorkers(folder)) {
    if (!worker.isInReach && worker.record.empty()) { continue; }
    all.push_back(worker.isInReach ? in(worker.folder) : beside(worker.record));
    all.back().name = pathText(worker.folder) + (worker.host.empty() ? "" : " on " + worker.host);
  }
  std::erase_if(all, [](const Inbox& inbox) { return !inbox.state(); });
  return all;
}

std::optional<LiveState> Inbox::state() const {
  const bool isLocked =
      !folder.empty() && work::FolderLock::linesInHand(folder);  // first: it outlasts the last writing
  std::optional<LiveState> live = readLive(fs::path(stem) += ".live");
  if (live && live->restarts && live->isRecent()) { return LiveState(); }
  if (folder.empty()) { return live && live->isFresh() ? live : std::nullopt; }
  if (!isLocked) { return {}; }
  return live && !live->ended ? *live : LiveState();
}

std::vector<Order> takeOrders(const Inbox& inbox) {
  std::vector<Order> orders;
  for (const Order order : {Order::pause, Order::resume, Order::finish, Order::stop}) {
    if (std::error_code ignored; fs::remove(fileOf(inbox, order), ignored)) { orders.push_back(order); }
  }
  return orders;
}

// One worker that does not answer keeps the order from no other.
std::string giveOrder(const fs::path& folder, Order order, double patienceSeconds) {
  const std::vector<Inbox> inboxes = Inbox::allOf(folder);
  if (inboxes.empty()) { throw InputError(fmt::format("no gpuowl is running in {}", nameOf(folder))); }
  std::vector<std::future<std::string>> effects;
  for (const Inbox& inbox : inboxes) {
    effects.push_back(std::async(std::launch::async, effectOf, inbox, order, patienceSeconds));
  }
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < effects.size(); ++i) {
    lines.push_back(inboxes[i].name.empty() ? effects[i].get() : inboxes[i].name + ": " + effects[i].get());
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

}  // namespace gpuowl::control
