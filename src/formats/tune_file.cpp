#include "formats/tune_file.h"

#include <fmt/core.h>

#include "base/text.h"

namespace gpuowl::inline formats {

namespace {
constexpr std::string_view VERSION = "twopass-1";
}

std::optional<TuneEntry> parseTuneLine(std::string_view line) {
  if (!line.starts_with(VERSION)) { return {}; }
  const auto fields = split(line, '\t');
  if (fields.size() != 8 || fields[0] != VERSION) { return {}; }
  const auto exponent = toWhole(fields[5]);
  const auto micros = toReal(fields[6]);
  if (!exponent || !micros) { return {}; }
  return TuneEntry{std::string(fields[1]),
                   std::string(fields[2]),
                   fields[3] == "tuned",
                   fields[4] == "all-types",
                   *exponent,
                   *micros,
                   std::string(fields[7])};
}

std::string formatTuneLine(const TuneEntry& entry) {
  return fmt::format("{}\t{}\t{}\t{}\t{}\t{}\t{:.1f}\t{}", VERSION, entry.device, entry.driver,
                     entry.thorough ? "tuned" : "first-run", entry.everyType ? "all-types" : "one-type", entry.exponent,
                     entry.micros, entry.plan);
}

}  // namespace gpuowl::inline formats
