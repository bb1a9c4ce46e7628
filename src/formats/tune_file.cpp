#include "formats/tune_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace gpuowl::inline formats {

namespace {

constexpr std::string_view VERSION = "twopass-2", NO_LIMITS = "no-limits";

// A line of version 1 gains its launcher, and the type that its search was held to becomes a limit.
void upgrade(std::vector<std::string_view>& fields) {
  if (fields.size() != 8 || fields[0] != "twopass-1") { return; }
  fields[0] = VERSION;
  fields[4] = fields[4] == "all-types" ? NO_LIMITS : fields[7].substr(0, fields[7].find(':'));
  fields.insert(fields.begin() + 3, "OpenCL");
}

}  // namespace

std::optional<TuneEntry> parseTuneLine(std::string_view line) {
  if (!line.starts_with("twopass-")) { return {}; }
  auto fields = split(line, '\t');
  upgrade(fields);
  if (fields.size() != 9 || fields[0] != VERSION) { return {}; }
  const auto exponent = toWhole(fields[6]);
  const auto micros = toReal(fields[7]);
  if (!exponent || !micros) { return {}; }
  TuneEntry entry{.device = std::string(fields[1]),
                  .driver = std::string(fields[2]),
                  .launcher = std::string(fields[3]),
                  .thorough = fields[4] == "tuned",
                  .limits = {},
                  .exponent = *exponent,
                  .micros = *micros,
                  .plan = std::string(fields[8])};
  for (const std::string_view limit : split(fields[5], ',')) {
    if (limit != NO_LIMITS) { entry.limits.emplace(limit); }
  }
  return entry;
}

std::string formatTuneLine(const TuneEntry& entry) {
  const std::string limits = fmt::format("{}", fmt::join(entry.limits, ","));
  return fmt::format("{}\t{}\t{}\t{}\t{}\t{}\t{}\t{:.1f}\t{}", VERSION, entry.device, entry.driver, entry.launcher,
                     entry.thorough ? "tuned" : "first-run", limits.empty() ? NO_LIMITS : limits, entry.exponent,
                     entry.micros, entry.plan);
}

}  // namespace gpuowl::inline formats
