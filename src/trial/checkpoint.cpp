#include "trial/checkpoint.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/errors.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "run/factors.h"
#include "run/meter.h"

namespace gpuowl::trial {

namespace fs = std::filesystem;

namespace {

constexpr u64 MAX_CHECKPOINT_BYTES = 1 << 14;

std::string headOf(const Range& range) {
  return fmt::format("{} {} {} {} ", range.modulus.name(), range.lowBits, range.highBits, CLASS_MODULUS);
}

std::string checksumOf(std::string_view text) { return fmt::format("{:08X}", crc32Of(text)); }

mpz_class toDivisor(std::string_view text, Modulus modulus) {
  mpz_class divisor(isDigits(text) ? std::string(text) : "0", 10);
  if ((divisor >> (MAX_BITS + 1)) != 0 || !run::isDivisor(divisor, modulus)) {
    throw InputError(fmt::format("{} is no factor that a search could find", excerpt(text)));
  }
  return divisor;
}

// Throws InputError with the cause alone.
Checkpoint readCheckpoint(const Range& range, const fs::path& path) {
  return fileSize(path) ? decodeCheckpoint(range, readPart(path, 0, MAX_CHECKPOINT_BYTES)) : Checkpoint{};
}

}  // namespace

Result resultOf(const Task& task, const Checkpoint& checkpoint) {
  Result result;
  result.kind = TaskKind::tf;
  result.bitLow = task.bitLow;
  result.bitHigh = task.bitHigh;
  result.rangeComplete = checkpoint.classesDone == classesOf(task.modulus).size();
  std::ranges::copy_if(checkpoint.factors, std::back_inserter(result.factors),
                       [&](const mpz_class& factor) { return !run::isKnown(factor, task); });
  return result;
}

std::string encodeCheckpoint(const Range& range, const Checkpoint& checkpoint) {
  const std::string factors = run::factorList({checkpoint.factors.begin(), checkpoint.factors.end()});
  const std::string text =
      fmt::format("{}0.24: {} {} {} {}", headOf(range), classesOf(range.modulus).at(checkpoint.classesDone - 1),
                  checkpoint.factors.size(), factors.empty() ? "0" : factors, std::llround(1000 * checkpoint.seconds));
  return text + ' ' + checksumOf(text);
}

Checkpoint decodeCheckpoint(const Range& range, std::string_view content) {
  const std::string_view line = trimmed(content);
  const std::vector<std::string_view> words = split(line, ' ');
  if (words.size() != 10) { throw InputError("it is not a checkpoint"); }
  if (words[9] != checksumOf(line.substr(0, line.rfind(' ')))) { throw InputError("its checksum is wrong"); }
  if (!line.starts_with(headOf(range))) { throw InputError("it is another task's"); }

  const auto lastClass = toWhole(words[5]), factorCount = toWhole(words[6]), milliseconds = toWhole(words[8]);
  const auto factors = words[7] == "0" ? std::vector<std::string_view>() : split(words[7], ',');
  if (lastClass.value_or(CLASS_MODULUS) >= CLASS_MODULUS || factorCount != factors.size() || !milliseconds) {
    throw InputError("its numbers make no sense");
  }
  const std::vector<u32> classes = classesOf(range.modulus);
  Checkpoint checkpoint{
      .classesDone = static_cast<u32>(std::ranges::upper_bound(classes, *lastClass) - classes.begin()),
      .seconds = static_cast<double>(*milliseconds) / 1000};
  for (const std::string_view factor : factors) { checkpoint.factors.insert(toDivisor(factor, range.modulus)); }
  return checkpoint;
}

fs::path checkpointFile(const Range& range, const run::RunSettings& settings) {
  return within(settings.dir,
                fmt::format("{}_{}-{}_{}.ckp", range.modulus.name(), range.lowBits, range.highBits, CLASS_MODULUS));
}

run::TaskState taskState(const Task& task, const run::RunSettings& settings) try {
  const Checkpoint saved = readCheckpoint(rangeOf(task), checkpointFile(rangeOf(task), settings));
  return {.seconds = saved.seconds,
          .stage = "TF",
          .percent = run::percent(saved.classesDone, classesOf(task.modulus).size())};
} catch (const InputError&) { return {.stage = "TF"}; }

Checkpoint resumeCheckpoint(const Range& range, const run::RunSettings& settings) {
  const fs::path path = checkpointFile(range, settings), aside = fs::path(path) += ".bad";
  try {
    Checkpoint saved = readCheckpoint(range, path);
    if (saved.classesDone > 0) {
      say("{} resumes from {} after class {}", range.modulus, pathText(path), saved.classesDone);
    }
    return saved;
  } catch (const InputError& error) {
    say("Warning: {}: {}; set aside as {}, and the search starts from 0", pathText(path), error.what(),
        pathText(aside.filename()));
    renameFile(path, aside);
    return {};
  }
}

std::optional<Result> findsSoFar(const Task& task, const run::RunSettings& settings) try {
  const Checkpoint saved = readCheckpoint(rangeOf(task), checkpointFile(rangeOf(task), settings));
  const Result result = saved.factors.empty() ? Result() : resultOf(task, saved);
  return result.factors.empty() ? std::nullopt : std::optional(result);
} catch (const std::runtime_error&) { return {}; }  // a run names it

// mfaktc keeps low levels together while they have up to 250 million candidates in a class.
Task nextLevels(Task task, const run::RunSettings& settings) {
  const u32 lastEmptyBits = std::bit_width(task.modulus.exponent);  // no candidate is below 2p
  for (Range range = rangeOf(task); range.highBits > std::max(range.lowBits, lastEmptyBits); --range.highBits) {
    if (std::error_code ignored; !fs::exists(checkpointFile(range, settings), ignored)) { continue; }
    task.bitHigh = range.highBits;
    return task;
  }
  while (settings.byLevel && task.bitHigh > task.bitLow + 1 && candidatesPerClass(rangeOf(task)) > 250e6) {
    --task.bitHigh;
  }
  return task;
}

// The checkpoint of a range that is not complete stays, unless the user wants no more of such a range.
void cleanUp(Modulus modulus, const Result& result, const run::RunSettings& settings) {
  if (result.kind != TaskKind::tf || (!result.rangeComplete && settings.afterFactor != run::AfterFactor::endClass)) {
    return;
  }
  const fs::path path = checkpointFile({modulus, result.bitLow, result.bitHigh}, settings);
  if (!settings.keepFiles) {
    removePath(path);
    removePath(fs::path(path) += ".bad");
  } else if (fileSize(path)) {
    renameFile(path, fs::path(path) += ".reported");
  }
}

}  // namespace gpuowl::trial
