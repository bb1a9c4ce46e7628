#include "status/page.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/files.h"
#include "base/os.h"
#include "base/text.h"
#include "base/version.h"
#include "formats/progress_line.h"
#include "status/chart.h"
#include "status/text.h"
#include "work/worker_files.h"

namespace gpuowl::status {

namespace {

constexpr u64 LOG_TAIL_BYTES = u64{32} << 20;
constexpr u64 SHOWN_TAIL_BYTES = 3000;

// The policy forbids every script and download, should escaping ever miss something.
constexpr std::string_view HEAD = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>gpuowl report</title>
<style>
  :root { color-scheme: light dark; }
  body { font: 15px/1.45 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }
  h1 { font-size: 1.5rem; }
  h2 { font-size: 1.05rem; margin: 1.8rem 0 .5rem; }
  p { margin: .25rem 0; white-space: pre-wrap; overflow-wrap: anywhere; }
  .table { overflow-x: auto; }
  pre { font-size: 12px; padding: .6rem; background: #8881; white-space: pre-wrap; overflow-wrap: anywhere; }
  table { border-collapse: collapse; width: 100%; margin: 1rem 0; font-variant-numeric: tabular-nums; }
  th, td { text-align: right; padding: .3rem .5rem; border-bottom: 1px solid #8884; white-space: nowrap; }
  .Results :is(th, td):nth-child(4) { text-align: left; white-space: normal; overflow-wrap: anywhere; min-width: 9em; }
  .Pool :is(th, td):nth-child(-n+3) { text-align: left; white-space: normal; }
  .find { font-weight: 600; padding: .4rem .7rem; margin-bottom: .5rem; border-left: 4px solid #009e73;
          background: #009e7322; }
  svg text { fill: currentColor; font-size: 12px; opacity: .75; }
  .grid { stroke: #8884; }
  .line { fill: none; stroke-width: 2.5; stroke-linecap: round; stroke-linejoin: round; }
  .legend { text-align: center; font-size: 13px; }
  .legend span { margin: 0 .5rem; white-space: nowrap; }
</style>
)";

// One series for each exponent, in order of their first lines.
struct ChartData {
  std::vector<Series> speed;
  std::vector<Series> roundOff;
  std::vector<Series> errors;
  std::map<Modulus, std::size_t> indexOf;

  void add(const ProgressLine& line) {
    const auto [entry, isNew] = indexOf.emplace(line.modulus, indexOf.size());
    if (isNew) {
      for (auto* chart : {&speed, &roundOff, &errors}) { chart->push_back({line.modulus.name(), {}}); }
    }
    const std::size_t i = entry->second;
    if (line.microsPerIteration) { speed[i].points.push_back({line.time, *line.microsPerIteration}); }
    if (line.roundOff) { roundOff[i].points.push_back({line.time, *line.roundOff}); }
    std::vector<Point>& counts = errors[i].points;
    const double before = counts.empty() ? 0 : counts.back().value;
    counts.push_back({line.time, before + (line.tag == "EE" ? 1 : 0)});
  }
};

// Keeps the lines of the exponents that ran last. True when it dropped any.
bool keepLatest(std::vector<ProgressLine>& lines) {
  std::set<Modulus> latest;
  for (auto line = lines.rbegin(); line != lines.rend() && latest.size() < MOST_SERIES; ++line) {
    latest.insert(line->modulus);
  }
  return std::erase_if(lines, [&](const ProgressLine& line) { return !latest.contains(line.modulus); }) > 0;
}

// A log may be a link to the null device.
std::vector<std::filesystem::path> logsIn(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> logs;
  for (const work::WorkerFiles& files : work::WorkerFiles::present(folder)) {
    if (std::filesystem::is_regular_file(files.log) && std::ranges::count(logs, files.log) == 0) {
      logs.push_back(files.log);
    }
  }
  return logs;
}

// A pool's are those of its workers too.
std::string charts(const FolderStatus& status) {
  std::vector<std::filesystem::path> logs = logsIn(status.folder);
  for (const FolderStatus& worker : status.pool) {
    if (status.isPool && worker.isInReach) { std::ranges::copy(logsIn(worker.folder), std::back_inserter(logs)); }
  }
  std::vector<ProgressLine> lines;
  for (const std::filesystem::path& file : logs) {
    const std::string log = readTail(file, LOG_TAIL_BYTES);
    for (const std::string_view line : split(log, '\n')) {
      if (auto progress = parseProgressLine(line)) { lines.push_back(std::move(*progress)); }
    }
  }
  std::ranges::stable_sort(lines, {}, &ProgressLine::time);
  const std::string note =
      keepLatest(lines) ? fmt::format("<p>The charts show the last {} exponents.</p>\n", MOST_SERIES) : "";
  ChartData history;
  for (const ProgressLine& line : lines) { history.add(line); }
  return lineChart("Speed: microseconds per iteration", history.speed, 5) +
         lineChart("Round-off: results go wrong at 0.5", history.roundOff, 0.5) +
         lineChart("Errors: failed checks so far", history.errors, 5) + note;
}

std::string table(std::string_view title, const Table& rows) {
  if (rows.empty()) { return ""; }
  std::string html;
  for (const auto& row : rows) {
    const std::string_view tag = html.empty() ? "th" : "td";
    html += "<tr>";
    for (const std::string& cell : row) { html += fmt::format("<{0}>{1}</{0}>", tag, escapeHtml(cell)); }
    html += "</tr>\n";
  }
  return fmt::format("<h2>{0}</h2>\n<div class=\"table\"><table class=\"{0}\">\n{1}</table></div>\n", title, html);
}

std::string paragraphs(const std::vector<std::string>& lines, std::string_view opening = "<p>") {
  std::string html;
  for (const std::string& line : lines) { html += fmt::format("{}{}</p>\n", opening, escapeHtml(line)); }
  return html;
}

std::string endOf(const std::filesystem::path& file) {
  const std::string text = readTail(file, SHOWN_TAIL_BYTES);
  return text.empty() ? ""
                      : fmt::format("<h2>The end of {}</h2>\n<pre>{}</pre>\n", escapeHtml(pathText(file.filename())),
                                    escapeHtml(text));
}

}  // namespace

std::string reportPage(const FolderStatus& status) {
  std::string page = fmt::format("{}<h1>{} {}, {:%Y-%m-%d %H:%M}</h1>\n", HEAD, PROGRAM_NAME, programVersion(),
                                 os::localTime(std::time(nullptr)));
  page += paragraphs(findLines(status), R"(<p class="find">)") + paragraphs(statusSummary(status));
  page += table("Tasks", taskTable(status, Reader::person));
  page += table("Pool", poolTable(status)) + paragraphs(poolLines(status));
  page += table("Results", resultTable(status));
  page += charts(status);
  for (const std::filesystem::path& log : logsIn(status.folder)) { page += endOf(log); }
  return page + "</html>\n";
}

}  // namespace gpuowl::status
