#include "tune/store.h"

#include <atomic>
#include <mutex>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/text_file.h"
#include "formats/tune_file.h"

namespace gpuowl::tune {

namespace {

std::mutex fileMutex;

bool isFor(const TuneEntry& entry, const device::Description& device) {
  return entry.device == trimmed(device.name) && entry.driver == trimmed(device.driver);
}

// The entry's plan, if it holds the exponent and was chosen for one that needs the same size.
std::optional<Plan> planFor(const TuneEntry& entry, u64 exponent) {
  try {
    const Plan plan = parsePlan(entry.plan);
    if (plan.holds(exponent) && sizeFor(*plan.arithmetic, exponent) == sizeFor(*plan.arithmetic, entry.exponent)) {
      return plan;
    }
  } catch (const InputError&) {
    // A damaged line is as good as none.
  }
  return {};
}

}  // namespace

std::optional<Plan> recallPlan(const std::filesystem::path& file, const device::Description& device,
                               const Arithmetic* arithmetic, u64 exponent) {
  static std::atomic<bool> noted;
  const auto note = [&](const std::string& text) {
    if (!noted.exchange(true)) { say("note: {}", text); }
  };
  std::optional<Plan> best;
  std::pair<bool, double> bestRank;
  try {
    const std::scoped_lock lock(fileMutex);
    const TextFile lines = TextFile::read(file, MAX_TUNE_FILE_BYTES);
    for (size_t i = 0; i < lines.size(); ++i) {
      if (lines[i].empty() || startsComment(lines[i])) { continue; }
      const auto entry = parseTuneLine(lines[i]);
      if (!entry || !isFor(*entry, device)) {
        note(fmt::format("{}:{}: timings from another card, driver or program are not used", pathText(file), i + 1));
        continue;
      }
      const auto plan = planFor(*entry, exponent);
      if (!plan || (arithmetic == nullptr ? !entry->everyType : plan->arithmetic != arithmetic)) { continue; }
      if (const std::pair rank{!entry->thorough, entry->micros}; !best || rank < bestRank) {
        best = plan;
        bestRank = rank;
      }
    }
  } catch (const std::runtime_error& error) { note(fmt::format("{}; its timings are not used", error.what())); }
  return best;
}

void rememberPlan(const std::filesystem::path& file, const device::Description& device, u64 exponent,
                  const Candidate& best, bool thorough, bool everyType) {
  const std::scoped_lock lock(fileMutex);
  TextFile lines = TextFile::read(file, MAX_TUNE_FILE_BYTES);
  for (size_t i = lines.size(); i-- > 0;) {
    const auto old = parseTuneLine(lines[i]);
    const auto plan = old && isFor(*old, device) ? planFor(*old, exponent) : std::nullopt;
    if (plan && (old->everyType ? everyType : plan->arithmetic == best.plan.arithmetic)) { lines.erase(i); }
  }
  lines.append(formatTuneLine({std::string(trimmed(device.name)), std::string(trimmed(device.driver)), thorough,
                               everyType, exponent, best.micros, best.plan.spec()}));
  replaceFile(file, lines.bytes());
}

}  // namespace gpuowl::tune
