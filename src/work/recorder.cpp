#include "work/recorder.h"

#include <utility>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/patience.h"
#include "base/text.h"
#include "formats/result_line.h"
#include "formats/work_line.h"
#include "run/background.h"
#include "work/kinds.h"
#include "work/work_file.h"

namespace gpuowl::work {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

namespace {

constexpr u64 MAX_RECEIPT_BYTES = 1 << 20;
constexpr u64 MAX_SEARCH_BYTES = u64{64} << 20;  // others may have added to a shared results file since
constexpr auto PATIENCE = 20s;                   // with a stored receipt and no other work, before giving up

// What the results file still lacks of a result that was begun, or nothing when it was not.
std::optional<std::string> unwrittenPart(const Receipt& receipt, const fs::path& resultsFile) {
  if (!receipt.resultsSize) { return {}; }
  const std::string line = receipt.resultLine + '\n';
  const std::string added = readPart(resultsFile, *receipt.resultsSize, MAX_SEARCH_BYTES);
  if (added.find(line) != std::string::npos) { return ""; }
  const std::string torn = added.substr(added.rfind('\n') + 1);
  return !torn.empty() && line.starts_with(torn) ? std::optional(line.substr(torn.size())) : std::nullopt;
}

// A line that is done makes way for its mark. After trial factoring, a test's line states the new depth.
void updateLine(TextFile& lines, const Report& report) {
  const std::vector<Match> matches = findWork(lines, report.receipt.workLine);
  const std::string mark = doneMark(report.task.exponent);
  if (report.receipt.copies == 0 || matches.size() < report.receipt.copies || lines.contains(mark)) { return; }
  const std::size_t index = matches[0].index;
  if (endsTask(report.task, report.result)) {
    lines.replace(index, mark);
  } else if (report.result.kind == TaskKind::tf) {
    lines.replace(index, withDepth(lines[index], report.result.bitHigh));
  }
}

}  // namespace

std::vector<Report> Recorder::resume(Claims& claims) {
  std::vector<Report> reports;
  for (const fs::path& path : listFolder(settings.dir)) {
    const std::string stem = pathText(path.stem());
    const auto exponent = toWhole(stem.substr(stem.find('-') + 1));
    if (!exponent || path.filename() != receiptPath(".", *exponent)) { continue; }
    Report report;
    try {
      report.receipt = parseReceipt(readFile(path, MAX_RECEIPT_BYTES).value_or(""));
      report.task = parseWorkLine(report.receipt.workLine).value();
      report.result = parseResultLine(report.receipt.resultLine).result;
      if (report.task.exponent != *exponent) { throw InputError("it is that of another exponent"); }
    } catch (const InputError& error) {
      say("{}: {}; renamed to end in .bad", pathText(path.filename()), error.what());
      renameFile(path, fs::path(path) += ".bad");
      continue;
    }
    say("{} finishing the report that the last run began", *exponent);
    reports.push_back(report);
    record(report, claims.take(*exponent, report.receipt.workLine).value());
  }
  return reports;
}

void Recorder::record(Report report, Claim claim) {
  try {
    settle(report);
  } catch (const FileError&) {
    recordLater([report] { return report; }, std::move(claim));
  }
}

void Recorder::recordLater(std::function<Report()> report, Claim claim) {
  Job& job = jobs.emplace_back();
  job.claim.emplace(std::move(claim));
  job.done = std::async(std::launch::async, withThisLog([this, &job, make = std::move(report)] {
                          persist(make());
                          job.claim.reset();
                        }));
}

void Recorder::persist(Report report) const {
  const Receipt& receipt = report.receipt;
  const auto needsUs = [&](auto waited) { return !receipt.resultsSize || !draining || waited <= PATIENCE; };
  keepTrying([&] { settle(report); },
             [&](std::string_view error) { say("{}; will keep trying to record {}", error, receipt.resultLine); },
             needsUs);
}

void Recorder::settle(Report& report) const {
  try {
    writeResultAndMark(report);
  } catch (const FileError&) {
    tell(report);
    throw;
  }
  report.receipt.copies = 0;  // if a later step fails, the next try must not look for the line again
  cleanUp(report.task, report.result, settings);
  removePath(receiptPath(settings.dir, report.task.exponent));
  if (!report.receipt.workFile.empty()) { WorkFile(within(settings.dir, report.receipt.workFile)).read(); }
}

void Recorder::writeResultAndMark(Report& report) const {
  if (report.receipt.workFile.empty()) { return writeResult(report, 0, ""); }
  std::optional<WorkFile> work;
  std::vector<Match> matches;
  try {
    work.emplace(within(settings.dir, report.receipt.workFile), [&] { tell(report); });
    matches = findWork(work->read(), report.receipt.workLine);
  } catch (const std::runtime_error&) {
    writeResult(report, 1, "");  // the line can wait
    throw;
  }
  // AutoPrimeNet may have added an AID while the task ran.
  writeResult(report, matches.size(),
              matches.empty() || !namesAssignment(report.task, report.result) ? "" : matches[0].aid);
  work->edit([&](TextFile& lines) { updateLine(lines, report); });
}

void Recorder::writeResult(Report& report, u64 copies, const std::string& aid) const {
  const fs::path file = within(settings.dir, report.receipt.resultsFile);
  const FileLock lock(file, [&] { tell(report); });
  if (const auto rest = unwrittenPart(report.receipt, file)) {
    appendFile(file, *rest);  // also syncs
    return tell(report);
  }
  Receipt receipt = report.receipt;
  if (!aid.empty() && aid != report.task.aid) { receipt.resultLine = withAid(receipt.resultLine, aid); }
  if (!receipt.resultsSize) { receipt.copies = copies; }
  receipt.resultsSize = fileSize(file).value_or(0);
  replaceFile(receiptPath(settings.dir, report.task.exponent), formatReceipt(receipt));
  report.receipt = receipt;
  appendLine(file, receipt.resultLine);
  logLine(receipt.resultLine, "");
  tell(report);
}

void Recorder::tell(Report& report) const {
  if (!std::exchange(report.observed, true)) { observer.recorded(report.result, report.receipt.resultLine); }
}

void Recorder::collect() {
  jobs.remove_if([](Job& job) {
    if (job.done.valid() && run::isReady(job.done)) { job.done.get(); }
    return !job.done.valid();
  });
}

bool Recorder::drain() {
  const bool any = !jobs.empty();
  draining = true;
  for (collect(); !jobs.empty(); collect()) { jobs.front().done.wait(); }
  draining = false;
  return any;
}

}  // namespace gpuowl::work
