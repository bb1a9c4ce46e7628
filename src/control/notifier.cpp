#include "control/notifier.h"

#include <array>
#include <nlohmann/json.hpp>
#include <numeric>
#include <system_error>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/stop.h"
#include "control/periodic.h"
#include "control/utc.h"

namespace gpuowl::control {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::string_view, 6> EVENT_NAMES{"prime", "factor", "result", "error", "stalled", "idle"};

constexpr auto TICK = 20ms;
constexpr double TURN_SECONDS = 1;   // after which the next event no longer waits for a call
constexpr double KILL_SECONDS = 60;  // after which a call counts as hung
constexpr double FLUSH_SECONDS = 2;
constexpr double RETRY_SECONDS = 10;
constexpr std::size_t MOST_WAITING = 1000;
constexpr std::size_t MOST_AT_ONCE = 16;
constexpr std::string_view UNSENT_FILE = ".gpuowl.events";  // finds, one to a line

std::string jsonOf(const Event& event, const fs::path& folder) {
  Json fields{{"event", EVENT_NAMES.at(static_cast<std::size_t>(event.kind))},
              {"time", utcText(std::time(nullptr))},
              {"folder", pathText(folder)},
              {"device", event.device},
              {"message", event.message}};
  if (event.modulus.exponent != 0) {
    fields.update({{"exponent", event.modulus.exponent}, {"number", event.modulus.name()}});
  }
  if (!event.resultLine.empty()) { fields["result"] = Json::parse(event.resultLine); }
  return fields.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace

Notifier::Notifier(const std::string& programName, const fs::path& workFolder)
    : folder(fs::weakly_canonical(workFolder)), program(textPath(programName)) {
  if (program.empty()) { return; }
  std::error_code ignored;
  if (program.has_parent_path() || fs::is_regular_file(folder / program, ignored)) {
    program = (folder / program).lexically_normal();
  }
  if (!os::isRunnable(program)) {
    complain("is no program that can be run; it gets no shell and no arguments, and a script needs #! and LF");
  }
  loadFinds();
  thread = periodically(TICK, [this] { advance(TURN_SECONDS); });
}

void Notifier::send(const Event& event) {
  if (program.empty()) { return; }
  const std::scoped_lock lock(mutex);
  const bool isFind = event.kind == EventKind::prime || event.kind == EventKind::factor;
  (isFind ? finds : others).push_back(jsonOf(event, folder));
  if (sinceRefused) { storeFinds(); }
  if (others.size() > MOST_WAITING) {
    others.pop_front();
    complain("cannot keep up, so events other than primes and factors are dropped");
  }
}

void Notifier::flush(bool isHurried) {
  const auto advanceWhile = [&](double turnSeconds, const auto& isWorthIt) {
    while (advance(turnSeconds) && isWorthIt()) { std::this_thread::sleep_for(2ms); }
  };
  const Stopwatch waiting;
  advanceWhile(TURN_SECONDS, [&] { return waiting.seconds() < FLUSH_SECONDS; });
  advanceWhile(0, [&] { return hasFinds() && !isHurried && !stopRequested(); });
  const std::scoped_lock lock(mutex);
  if (!others.empty()) { complain(fmt::format("cannot keep up, so {} events are dropped", others.size())); }
  if (!finds.empty()) { complain(fmt::format("has had no time for {} finds; the next run sends them", finds.size())); }
  storeFinds();
  others.clear();
  sinceRefused.reset();
}

void Notifier::storeFinds() try {
  if (!finds.empty()) { appendFile(folder / UNSENT_FILE, std::accumulate(finds.begin(), finds.end(), std::string())); }
  finds.clear();
} catch (const FileError& error) { complain(fmt::format("cannot store its finds: {}", error.what())); }

void Notifier::loadFinds() try {
  std::vector<std::string> stored;
  forEachLine(folder / UNSENT_FILE, 0, [&](std::string_view line, u64) { stored.push_back(std::string(line) + '\n'); });
  removePath(folder / UNSENT_FILE);
  finds.insert(finds.begin(), stored.begin(), stored.end());
} catch (const FileError& error) { complain(fmt::format("cannot read its finds: {}", error.what())); }

bool Notifier::hasFinds() {
  const std::scoped_lock lock(mutex);
  return isFindDue();
}

bool Notifier::advance(double turnSeconds) {
  const std::scoped_lock lock(mutex);
  calls.remove_if([&](Call& call) {
    const bool hangs = call.age.seconds() > KILL_SECONDS;
    if (hangs) { call.process.kill(); }
    const auto code = call.process.exitCode();
    if (code.value_or(0) != 0) {
      complain(hangs ? fmt::format("was ended after {} s", KILL_SECONDS) : fmt::format("failed with code {}", *code));
    }
    return code.has_value();
  });
  const auto isTurnOver = [&] { return calls.empty() || calls.back().age.seconds() >= turnSeconds; };
  if (sinceRefused && sinceRefused->seconds() >= RETRY_SECONDS) {
    sinceRefused.reset();
    loadFinds();
  }
  while ((isFindDue() || !others.empty()) && calls.size() < MOST_AT_ONCE && isTurnOver()) { startNext(); }
  return isFindDue() || !others.empty() || !isTurnOver();
}

void Notifier::startNext() {
  std::deque<std::string>& queue = isFindDue() ? finds : others;
  try {
    calls.emplace_back(*this, queue.front());
  } catch (const std::system_error& error) {
    complain("cannot be run: " + error.code().message());
    if (isFindDue()) {
      sinceRefused.emplace();
      return storeFinds();
    }
  }
  queue.pop_front();
}

void Notifier::complain(const std::string& what) {
  if (std::exchange(lastComplaint, what) != what) { say("Warning: -notify {} {}", pathText(program), what); }
}

}  // namespace gpuowl::control
