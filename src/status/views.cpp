#include "status/views.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/os.h"
#include "base/text.h"
#include "formats/progress_line.h"
#include "formats/work_line.h"

namespace gpuowl::status {

namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t MOST_ROWS = 50;

std::string_view stateName(const TaskStatus& item) {
  return item.running ? "running" : item.percent > 0 ? "saved" : "queued";
}

std::vector<std::string> rowOf(const TaskStatus& item) {
  const primality::TaskState& state = item.state;
  return {std::to_string(item.task.exponent),
          std::string(kindName(item.task.kind)),
          std::string(stateName(item)),
          fmt::format("{}{}{:.2f}%", item.stage, item.stage.empty() ? "" : " ", std::floor(item.percent * 100) / 100),
          item.microsPerIteration ? fmt::format("{:.0f}", *item.microsPerIteration) : "-",
          std::to_string(state.errors),
          item.secondsLeft ? formatEta(*item.secondsLeft) : "-",
          item.finish ? formatTime(os::localTime(*item.finish), "%Y-%m-%d %H:%M") : "-",
          state.proofBytes > 0 ? bytesText(state.proofBytes) : "-",
          item.place.empty() ? "-" : item.place};
}

template <typename Value>
Json orNull(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json orNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json jsonOf(const TaskStatus& item) {
  const primality::TaskState& state = item.state;
  return {{"exponent", item.task.exponent},
          {"work", kindName(item.task.kind)},
          {"aid", orNull(item.task.aid)},
          {"line", orNull(item.place)},
          {"state", stateName(item)},
          {"stage", orNull(item.stage)},
          {"iteration", state.iteration},
          {"iterations", state.total},
          {"percent", item.percent},
          {"us-per-iteration", orNull(item.microsPerIteration)},
          {"errors", state.errors},
          {"seconds-left", orNull(item.secondsLeft)},
          {"finish", orNull(item.finish ? formatTime(os::utcTime(*item.finish), "%Y-%m-%dT%H:%M:%SZ") : "")},
          {"proof-power", state.proofPower},
          {"proof-bytes", state.proofBytes},
          {"proof-bytes-stored", state.proofBytesStored}};
}

}  // namespace

std::vector<std::vector<std::string>> statusTable(const FolderStatus& status) {
  if (status.tasks.empty()) { return {}; }
  std::vector<std::vector<std::string>> rows{
      {"Exponent", "Work", "State", "Done", "us/it", "Errors", "Left", "Finish", "Proof disk", "Line"}};
  for (const TaskStatus& item : status.tasks) {
    if (rows.size() <= MOST_ROWS || item.running) { rows.push_back(rowOf(item)); }
  }
  return rows;
}

std::vector<std::string> statusSummary(const FolderStatus& status) {
  std::vector<std::string> lines{
      fmt::format("gpuowl is {} in {}", status.running ? "running" : "not running", status.folder),
      fmt::format("Tasks: {}{}. Results: {}.", status.tasks.size(),
                  status.tasks.size() > MOST_ROWS ? " (-json lists all)" : "", status.results),
      fmt::format("Proofs need {} more disk; {} is free{}.", bytesText(status.proofBytesNeeded),
                  bytesText(status.freeBytes),
                  status.proofBytesNeeded > status.freeBytes ? ", so their power will be lowered" : "")};
  for (const std::string& problem : status.problems) { lines.push_back("Cannot run " + problem); }
  return lines;
}

std::string statusText(const FolderStatus& status) {
  const auto rows = statusTable(status);
  std::vector<std::size_t> widths(rows.empty() ? 0 : rows[0].size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) { widths[i] = std::max(widths[i], row[i].size()); }
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += fmt::format("{}{:>{}}", i > 0 ? "  " : "", row[i], widths[i]);
    }
    text += &row == &rows.back() ? "\n\n" : "\n";
  }
  for (const std::string& line : statusSummary(status)) { text += line + '\n'; }
  return text;
}

std::string statusJson(const FolderStatus& status) {
  Json tasks = Json::array();
  for (const TaskStatus& item : status.tasks) { tasks.push_back(jsonOf(item)); }
  const Json all{{"version", 1},
                 {"folder", status.folder},
                 {"running", status.running},
                 {"tasks", std::move(tasks)},
                 {"problems", status.problems},
                 {"results", status.results},
                 {"proof-bytes-needed", status.proofBytesNeeded},
                 {"free-bytes", status.freeBytes}};
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace gpuowl::status
