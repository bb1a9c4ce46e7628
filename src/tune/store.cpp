#include "tune/store.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/text_edit.h"

namespace gpuowl::tune {

namespace fs = std::filesystem;

namespace {

constexpr const char* OLD_FILE = "tune.txt";
constexpr u64 AMPLE_BYTES_PER_BIT = 4;  // with that much device memory, no plan of an exponent is ruled out

std::mutex fileMutex;

std::string stepText(const PlanRequest& request) { return fmt::format("{:+}", request.sizeStep); }

std::set<std::string> limitsOf(const DeviceSetup& setup, u64 exponent) {
  const PlanRequest& request = setup.request;
  std::set<std::string> limits = setup.limits;
  if (request.arithmetic != nullptr) { limits.insert(lowerCase(request.arithmetic->name)); }
  if (request.words != 0) { limits.insert(lengthText(request.words)); }
  if (request.sizeStep != 0) { limits.insert(stepText(request)); }
  if (request.plan) { limits.insert(request.plan->spec()); }
  for (const KnobRule& rule : knobRules()) {
    if (request.knobs.contains(rule.knob)) {
      limits.insert(fmt::format("{}={}", rule.name, request.knobs.at(rule.knob)));
    }
  }
  if (const u64 bytes = setup.gpu.hardware.memoryBytes; bytes < AMPLE_BYTES_PER_BIT * exponent) {
    limits.insert(fmt::format("{}MB", bytes >> 20));
  }
  return limits;
}

// The line that a search would make now, without its outcome.
TuneEntry blankEntry(const DeviceSetup& setup, u64 exponent) {
  const device::Device& device = setup.gpu.device();
  return {setup.gpu.name(),
          std::string(trimmed(device.driver)),
          device.launcher,
          false,
          limitsOf(setup, exponent),
          exponent,
          0,
          {}};
}

// The entry's plan, if it holds the exponent. The search must also have had the same choice: the entry's exponent needs
// the same standard size as this one, or the search was held to the plan's own size.
std::optional<Plan> planFor(const TuneEntry& entry, u64 exponent) {
  try {
    const Plan plan = parsePlan(entry.plan);
    const bool sameSize = sizeFor(*plan.arithmetic, exponent) == sizeFor(*plan.arithmetic, entry.exponent);
    if (plan.holds(exponent) && (sameSize || entry.limits.contains(lengthText(plan.words())))) { return plan; }
  } catch (const InputError&) {
    // A damaged line is as good as none.
  }
  return {};
}

// Up to release 2, skewed columns had no planes, and needed no gaps. They go bare where gaps would leave a unit one
// group or none.
Plan upgraded(const Plan& stored, const Hardware& hardware) {
  if (stored.odd() == 1 || stored.knobs.contains(Knob::columnBare)) { return stored; }
  const Plan bare = withKnobs(stored, {{Knob::columnBare, 1}});
  const u32 groups = fitted(stored, hardware).columns.groupsPerUnit;
  return groups < 2 && fitted(bare, hardware).columns.groupsPerUnit > groups ? bare : stored;
}

bool meets(const Plan& plan, const TuneEntry& entry, const PlanRequest& request) {
  return (request.arithmetic == nullptr || request.arithmetic == plan.arithmetic) &&
         (request.words == 0 || request.words == plan.words()) &&
         (request.sizeStep == 0 || entry.limits.contains(stepText(request))) && !request.plan;
}

bool outdates(const TuneEntry& fresh, const TuneEntry& old) {
  const auto search = [](const TuneEntry& entry) {
    return std::tie(entry.device, entry.driver, entry.launcher, entry.limits);
  };
  return search(fresh) == search(old) && (fresh.thorough || !old.thorough) && planFor(old, fresh.exponent);
}

// A crash in between leaves a line in both files, and the next call finishes the move.
void moveOurLines(const fs::path& from, const fs::path& to) {
  const TextFile old = TextFile::read(from, MAX_TUNE_FILE_BYTES);
  std::vector<std::string> ours;
  for (size_t i = 0; i < old.size(); ++i) {
    if (parseTuneLine(old[i])) { ours.emplace_back(old[i]); }
  }
  if (ours.empty()) { return; }
  editTextFile(to, MAX_TUNE_FILE_BYTES, [&](TextFile& lines) {
    for (const std::string& line : ours) {
      if (!lines.contains(line)) { lines.append(line); }
    }
  });
  editTextFile(from, MAX_TUNE_FILE_BYTES, [&](TextFile& lines) {
    lines.eraseIf([&](size_t i) { return std::ranges::count(ours, lines[i]) != 0; });
  });
  removeEmptyFile(from);  // which would hide the tune.txt of PRPLL's pool
}

}  // namespace

fs::path PlanStore::file() const { return within(folder.value_or("."), "plans.txt"); }

void PlanStore::note(const std::string& text) {
  if (!std::exchange(noted, true)) { say("note: {}", text); }
}

std::vector<TuneEntry> PlanStore::readEntries(const TuneEntry& ours) {
  std::vector<TuneEntry> entries = unwritten;
  if (!folder) { return entries; }
  const std::scoped_lock lock(fileMutex);
  for (const fs::path& path : {file(), within(*folder, OLD_FILE)}) {
    try {
      const TextFile lines = TextFile::read(path, MAX_TUNE_FILE_BYTES);
      for (size_t i = 0; i < lines.size(); ++i) {
        if (lines[i].empty() || startsComment(lines[i])) { continue; }
        const auto entry = parseTuneLine(lines[i]);
        if (entry) { entries.push_back(*entry); }
        if (!entry || entry->device != ours.device || entry->driver != ours.driver) {
          note(fmt::format("{}:{}: timings from another card, driver or program are not used", pathText(path), i + 1));
        }
      }
    } catch (const std::runtime_error& error) { note(fmt::format("{}; its timings are not used", error.what())); }
  }
  return entries;
}

Recalled PlanStore::recall(const DeviceSetup& setup, u64 exponent) {
  const TuneEntry ours = blankEntry(setup, exponent);
  std::vector<TuneEntry> entries = readEntries(ours);
  std::ranges::stable_sort(entries, std::greater(), [&](const TuneEntry& entry) {
    return std::tuple(entry.launcher == ours.launcher, entry.thorough, entry.limits.size(), -entry.micros);
  });
  Recalled found;
  double rivalMicros = 0;
  for (const TuneEntry& entry : entries) {
    const auto stored = entry.device == ours.device ? planFor(entry, exponent) : std::nullopt;
    if (!stored || !meets(*stored, entry, setup.request)) { continue; }
    const Plan plan = withKnobs(upgraded(*stored, setup.gpu.hardware), setup.request.knobs);
    if (!obstacle(plan, exponent, setup.gpu.hardware).empty()) { continue; }
    const bool serves = entry.driver == ours.driver && std::ranges::includes(ours.limits, entry.limits);
    if (serves && !found.best) {
      found.best = plan;
      found.settled = entry.launcher == ours.launcher;
      if (!entry.thorough) { found.firstRunMicros = entry.micros; }
    } else if (!serves && entry.thorough && (!found.rival || entry.micros < rivalMicros)) {
      found.rival = plan;
      rivalMicros = entry.micros;
    }
  }
  return found;
}

void PlanStore::remember(const DeviceSetup& setup, u64 exponent, const Candidate& best, bool thorough) {
  TuneEntry entry = blankEntry(setup, exponent);
  entry.thorough = thorough;
  entry.micros = best.micros;
  entry.plan = best.plan.spec();
  std::erase_if(unwritten, [&](const TuneEntry& old) { return outdates(entry, old); });
  unwritten.push_back(entry);
  if (!folder || !writesFile) { return; }

  const std::scoped_lock lock(fileMutex);
  try {
    moveOurLines(within(*folder, OLD_FILE), file());
  } catch (const std::runtime_error& error) { note(fmt::format("{}; it is left as it is", error.what())); }
  editTextFile(file(), MAX_TUNE_FILE_BYTES, [&](TextFile& lines) {
    lines.eraseIf([&](size_t i) {
      const auto old = parseTuneLine(lines[i]);
      return old && outdates(entry, *old);
    });
    lines.append(formatTuneLine(entry));
  });
  unwritten.pop_back();
}

}  // namespace gpuowl::tune
