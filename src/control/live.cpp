#include "control/live.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/files.h"

template <>
struct nlohmann::adl_serializer<std::optional<double>> {
  static void to_json(json& to, const std::optional<double>& from) { to = from ? json(*from) : json(); }
  // Figures in a damaged file must not overflow a clock.
  static void from_json(const json& from, std::optional<double>& to) {
    to = from.is_number() && from >= -1e3 && from < 1e11 ? std::optional(from.get<double>()) : std::nullopt;
  }
};

namespace gpuowl::control {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SensorReading, celsius, watts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LiveProgress, work, tag, iteration, percent, microsPerIteration, busySecondsLeft,
                                   lastProgress)

void to_json(nlohmann::json& to, const LiveTask& task) {
  to = static_cast<const LiveProgress&>(task);
  to.update({{"exponent", task.modulus.exponent}, {"sign", task.modulus.sign}});
}

void from_json(const nlohmann::json& from, LiveTask& task) {
  task = {from.get<LiveProgress>(), {from.at("exponent").get<u64>(), from.value("sign", -1)}};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LiveWorker, device, reading, share, stalled, task)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LiveState, time, pauseReason, pauseOrdered, paused, finishing, stopping, ended,
                                   hours, workers)

namespace {

constexpr int VERSION = 1;
constexpr u64 MAX_BYTES = 1 << 20;

bool isTime(std::time_t time) { return time >= 0 && time < std::time_t{1} << 34; }

bool isSound(const LiveWorker& worker) { return worker.share > 0 && isTime(worker.task.lastProgress); }

}  // namespace

void writeLive(const std::filesystem::path& file, const LiveState& state) {
  nlohmann::json fields = state;
  fields.update(
      {{"version", VERSION}, {"client", state.client}, {"deadline", state.deadline}, {"restarts", state.restarts}});
  publishFile(file, fields.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

std::optional<LiveState> readLive(const std::filesystem::path& file) try {
  const auto fields = nlohmann::json::parse(readPart(file, 0, MAX_BYTES));
  auto state = fields.get<LiveState>();
  // Earlier releases did not write these.
  state.restarts = fields.value("restarts", false);
  state.client = fields.value("client", ClientState::none);
  state.deadline = fields.value("deadline", std::time_t{0});
  if (fields.at("version") != VERSION || !isTime(state.time) || !std::ranges::all_of(state.workers, isSound)) {
    return {};
  }
  return state;
} catch (const std::exception&) { return {}; }

}  // namespace gpuowl::control
