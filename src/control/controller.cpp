#include "control/controller.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "base/log.h"
#include "base/stop.h"
#include "base/text.h"
#include "control/periodic.h"
#include "control/system.h"
#include "work/exit_code.h"
#include "work/pool.h"

namespace gpuowl::control {

using namespace std::chrono_literals;

namespace {

constexpr auto LISTEN_TICK = 100ms;
constexpr auto HEAT_TICK = 500ms;
constexpr auto WATCH_TICK = 250ms;
constexpr double SLOW_LOOK_SECONDS = 1;
constexpr double LAST_SAVES_SECONDS = 10;  // for the other workers, when one has hung

constexpr std::string_view KEYS = "keys: p pause, r resume, f finish the tasks under way, s stop";

std::string programKey(std::string_view name) {
  const std::string key = lowerCase(name.substr(name.find_last_of("/\\") + 1));
  return key.ends_with(".exe") ? key.substr(0, key.size() - 4) : key;
}

// The first of `names` that runs; empty when none does.
std::string runningOneOf(const std::vector<std::string>& names) {
  constexpr std::size_t CUT_LENGTH = 15;  // of a script's name on Linux
  if (names.empty()) { return {}; }
  for (const std::string& program : runningPrograms()) {
    const std::string running = programKey(program);
    for (const std::string& name : names) {
      const std::string key = programKey(name);
      if (key == running || (running.size() == CUT_LENGTH && key.starts_with(running))) { return name; }
    }
  }
  return {};
}

}  // namespace

Controller::Controller(ControlSettings settings, const std::filesystem::path& folder, Role processRole,
                       const std::vector<CardName>& cardOfEachWorker)
    : shared(std::move(settings), folder), role(processRole) {
  for (const CardName& name : cardOfEachWorker) {
    governors.emplace_back(shared, cardNamed(name),
                           cardOfEachWorker.size() > 1 ? fmt::format("w{} ", governors.size()) : "");
  }
  if (shared.settings.maxCelsius) {
    senseHeat();
    for (const WatchedCard& card : cards) {
      if (!card.reading().celsius) { say("Warning: -maxTemp has no effect: {} tells no temperature", card.name.label); }
    }
  }
  if (role == Role::ownsFolder) {
    // Orders that are there already were for an earlier run.
    takeOrders(Inbox::in(folder));
    record = work::recordOf(folder, shared.settings.pool);
    lookAround();
    if (const auto seconds = shared.settings.maxSeconds) {
      live.deadline = std::time(nullptr) + std::llround(std::ceil(*seconds));
    }
    if (shared.settings.isRestart) { keepOrders(readLive(liveFile(folder)).value_or(LiveState())); }
    if (!governors.empty() && hasKeyboard()) { logLine("", KEYS); }
    live.hours = shared.settings.hours.text();
    decide();
    publish(true);
    threads.push_back(periodically(LISTEN_TICK, [this] { listen(); }));
  }
  // Threads of their own, as a hung card can hang a call to its sensors.
  threads.push_back(periodically(HEAT_TICK, [this] { senseHeat(); }));
  threads.push_back(periodically(WATCH_TICK, [this] { watch(); }));
}

Controller::~Controller() {
  client.reset();  // which may take long, and must hear of a stop
  threads.clear();
  releaseKeyboard();
  live.ended = true;
  live.restarts = shared.evacuating && !stopRequested();
  if (role == Role::ownsFolder) { publish(true); }
}

// Workers on the CPU do not compete for one device, so each has its own.
WatchedCard& Controller::cardNamed(const CardName& name) {
  const auto same = std::ranges::find_if(cards, [&](const WatchedCard& card) { return card.name.label == name.label; });
  return same != cards.end() && name.id != CPU_ID ? *same : cards.emplace_back(name);
}

void Controller::keepOrders(const LiveState& before) {
  live.deadline = before.deadline;
  if (before.pauseOrdered) { obey(Order::pause); }
  if (!before.finishing) { return; }
  obey(Order::finish);
  for (std::size_t i = 0; i < std::min(before.workers.size(), governors.size()); ++i) {
    if (before.workers[i].task.modulus.exponent != 0) { governor(i).oweTask(); }
  }
}

void Controller::listen() {
  std::vector<Order> orders = takeOrders(Inbox::in(shared.folder));
  if (sinceSlowLook.seconds() >= SLOW_LOOK_SECONDS) { std::ranges::copy(lookAround(), std::back_inserter(orders)); }
  for (const Order order : orders) { obey(order); }
  if (!governors.empty()) { pressKey(lowerCase(trimmed(typedKeys()))); }
  if (live.deadline != 0 && std::time(nullptr) >= live.deadline && !stopRequested()) {
    say("the time of -maxTime is up");
    requestStop();
  }
  const LiveState before = live;
  decide();
  publish(!orders.empty() || live.paused != before.paused || live.pauseReason != before.pauseReason);
}

// Returns the orders that have come through the pool.
std::vector<Order> Controller::lookAround() {
  sinceSlowLook = {};
  awaitedProgram = runningOneOf(shared.settings.pauseWhile);
  return record.empty() ? std::vector<Order>() : takeOrders(Inbox::beside(record));
}

void Controller::obey(Order order) {
  switch (order) {
    case Order::pause: live.pauseOrdered = true; break;
    case Order::resume: live.pauseOrdered = false; break;
    case Order::finish:
      if (!governors.empty() && !shared.finishing.exchange(true)) { say("will exit after the tasks under way"); }
      live.finishing = true;
      break;
    case Order::stop: requestStop(); break;
  }
}

// Several at once are pasted text or the code of a special key, and mean nothing.
void Controller::pressKey(std::string_view key) {
  if (key == "p") { return obey(Order::pause); }
  if (key == "r") { return obey(Order::resume); }
  if (key == "f") { return obey(Order::finish); }
  if (key == "s" || key == "q") { return obey(Order::stop); }
  if (key == "h" || key == "?") { logLine("", KEYS); }
}

void Controller::decide() {
  live.stopping = stopRequested() || shared.evacuating;
  if (governors.empty()) { return; }
  const std::time_t now = std::time(nullptr);
  const Hours& hours = shared.settings.hours;
  const std::string reason = live.pauseOrdered         ? "until -resume"
                             : !hours.allow(now)       ? fmt::format("until {}, by -hours", hours.nextStart(now))
                             : !awaitedProgram.empty() ? fmt::format("while {} runs", awaitedProgram)
                                                       : "";
  if (std::exchange(live.pauseReason, reason) != reason) { logLine(reason.empty() ? "going on" : "pausing " + reason); }
  shared.pausing = !reason.empty();
  live.paused = !reason.empty() && std::ranges::none_of(governors, &Governor::isBusy);
}

void Controller::publish(bool evenIfUnchanged) {
  std::vector<LiveWorker> workers;
  for (const Governor& one : governors) { workers.push_back(one.state()); }
  // -status should know of a new task, and of its first speed, at once.
  const auto outline = [](const LiveWorker& worker) {
    return std::tuple(worker.task.modulus, worker.task.work, worker.task.microsPerIteration.has_value(),
                      worker.stalled);
  };
  const std::time_t now = std::time(nullptr);
  const ClientState clientBefore = std::exchange(live.client, shared.client);
  if (evenIfUnchanged || live.client != clientBefore || std::abs(now - live.time) >= LIVE_SECONDS ||
      !std::ranges::equal(workers, live.workers, {}, outline, outline)) {
    live.time = now;
    live.workers = std::move(workers);
    writeLive(liveFile(shared.folder), live);
    if (record.empty()) { record = work::recordOf(shared.folder, shared.settings.pool); }
    if (!record.empty()) { writeLive(liveFileBeside(record), live); }
  }
}

void Controller::senseHeat() {
  for (WatchedCard& card : cards) { card.take(readSensors(card.name.pci), shared.settings.maxCelsius); }
}

// The hung worker's thread can be neither woken nor joined, so the process ends without it.
void Controller::watch() {
  const auto hung = std::ranges::find_if(governors, [](Governor& one) { return one.hasHung(WATCH_TICK / 1.0s); });
  if (hung == governors.end()) { return; }
  evacuate();
  const auto isSaving = [&](const Governor& other) { return &other != &*hung && other.isBusy(); };
  for (const Stopwatch waiting; waiting.seconds() < LAST_SAVES_SECONDS && std::ranges::any_of(governors, isSaving);) {
    std::this_thread::sleep_for(LISTEN_TICK);
  }
  shared.notifier.flush(true);
  releaseKeyboard();
  std::fflush(nullptr);
  std::_Exit(static_cast<int>(work::ExitCode::deviceFailed));
}

}  // namespace gpuowl::control
