#include "work/recorder.h"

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

constexpr std::string_view RECEIPT_PREFIX = "pending-";
constexpr u64 MAX_RECEIPT_BYTES = 1 << 20;
constexpr u64 MAX_SEARCH_BYTES = u64{64} << 20;  // others may have added to a shared results file since
constexpr auto PATIENCE = 20s;                   // with a stored receipt and no other work, before giving up

fs::path receiptPath(u64 exponent) { return fmt::format("{}{}.txt", RECEIPT_PREFIX, exponent); }

// What the results file still lacks of a result that was begun, or nothing when it was not.
std::optional<std::string> unwrittenPart(const Receipt& receipt) {
  if (!receipt.resultsSize) { return {}; }
  const std::string line = receipt.resultLine + '\n';
  const std::string added = readPart(receipt.resultsFile, *receipt.resultsSize, MAX_SEARCH_BYTES);
  if (added.find(line) != std::string::npos) { return ""; }
  const std::string torn = added.substr(added.rfind('\n') + 1);
  return !torn.empty() && line.starts_with(torn) ? std::optional(line.substr(torn.size())) : std::nullopt;
}

// `matches` are the work file's lines for the task now: AutoPrimeNet may have added an AID while it ran.
void writeResult(Receipt& receipt, u64 exponent, const std::vector<WorkFile::Match>& matches) {
  const FileLock lock(receipt.resultsFile);
  if (const auto rest = unwrittenPart(receipt)) { return appendFile(receipt.resultsFile, *rest); }  // also syncs
  Receipt current = receipt;
  if (!matches.empty() && !matches[0].aid.empty()) { current.resultLine = withAid(receipt.resultLine, matches[0].aid); }
  current.copies = matches.size();
  current.resultsSize = fileSize(receipt.resultsFile).value_or(0);
  replaceFile(receiptPath(exponent), formatReceipt(current));
  receipt = current;
  appendLine(receipt.resultsFile, receipt.resultLine);
  logLine(receipt.resultLine, "");
}

void record(Receipt& receipt, const Task& task, bool removeLine) {
  if (receipt.workFile.empty()) { return writeResult(receipt, task.exponent, {}); }
  WorkFile work(receipt.workFile);
  const auto matches = work.find(task);
  writeResult(receipt, task.exponent, matches);
  if (removeLine && receipt.copies > 0 && matches.size() >= receipt.copies) {
    work.lines().erase(matches[0].index);
    work.save();
  }
}

void settle(Receipt& receipt, const run::RunSettings& settings) {
  const Task task = parseWorkLine(receipt.workLine).value();
  const Result verdict = parseResultLine(receipt.resultLine).result;
  record(receipt, task, endsTask(task, verdict));
  cleanUp(task, verdict, settings);
  removePath(receiptPath(task.exponent));
}

}  // namespace

std::vector<std::string> Recorder::resume(Claims& claims) {
  std::vector<std::string> workLines;
  for (const fs::path& path : listFolder(".")) {
    const std::string stem = pathText(path.stem());
    const auto exponent = stem.starts_with(RECEIPT_PREFIX) ? toWhole(stem.substr(RECEIPT_PREFIX.size())) : std::nullopt;
    if (!exponent || path.filename() != receiptPath(*exponent)) { continue; }
    Receipt receipt;
    try {
      receipt = parseReceipt(readFile(path, MAX_RECEIPT_BYTES).value_or(""));
    } catch (const InputError& error) {
      say("{}: {}; renamed to end in .bad", pathText(path.filename()), error.what());
      renameFile(path, fs::path(path) += ".bad");
      continue;
    }
    say("{} finishing the report that the last run began", *exponent);
    workLines.push_back(receipt.workLine);
    report(receipt, claims.take(*exponent, receipt.workLine));
  }
  return workLines;
}

void Recorder::report(Receipt receipt, Claim claim) {
  try {
    settle(receipt, settings);
  } catch (const FileError&) {
    reportLater([receipt] { return receipt; }, std::move(claim));
  }
}

void Recorder::reportLater(std::function<Receipt()> receipt, Claim claim) {
  auto job = withThisLog([this, make = std::move(receipt)] { persist(make()); });
  jobs.push_back({std::move(claim), std::async(std::launch::async, std::move(job))});
}

void Recorder::persist(Receipt receipt) const {
  const auto needsUs = [&](auto waited) { return !receipt.resultsSize || !draining || waited <= PATIENCE; };
  keepTrying([&] { settle(receipt, settings); },
             [&](std::string_view error) { say("{}; will keep trying to record {}", error, receipt.resultLine); },
             needsUs);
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
  for (; !jobs.empty(); collect()) { jobs.front().done.wait(); }
  draining = false;
  return any;
}

}  // namespace gpuowl::work
