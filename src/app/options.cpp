#include "app/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "app/flags.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/os.h"
#include "base/text.h"
#include "base/version.h"
#include "formats/config.h"
#include "formats/text_file.h"
#include "formats/work_line.h"

namespace gpuowl::app {

namespace fs = std::filesystem;

namespace {

constexpr u64 MAX_CONFIG_BYTES = 1 << 20;

std::size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t changed = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({changed, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

// The nearest flag must be an exact match. Letter case only breaks ties, as between -d and -D.
const Flag& flagNamed(std::string_view typed) {
  const std::string_view name = typed.substr(typed.starts_with("--") ? 2 : 1, 40);
  const Flag* nearest = nullptr;
  std::pair<std::size_t, bool> least{SIZE_MAX, true};
  for (const FlagGroup& group : flagGroups()) {
    for (const Flag& flag : group.flags) {
      for (const std::string_view known : {flag.name, flag.alias.empty() ? flag.name : flag.alias}) {
        const std::pair distance{editDistance(lowerCase(name), lowerCase(known)), name != known};
        if (distance < least) {
          least = distance;
          nearest = &flag;
        }
      }
    }
  }
  if (least.first == 0) { return *nearest; }
  throw InputError(fmt::format("unknown flag {}; did you mean -{}? See -h", excerpt(typed), nearest->name));
}

void apply(const Setting& setting, Options& options) {
  if (setting.flag == "!") { return options.note("PRPLL's ! lines of kernel options are ignored"); }
  const Flag& flag = flagNamed(setting.flag);
  const std::string value = setting.value.value_or("");
  if (flag.value.empty() && setting.value) {
    throw InputError(fmt::format("-{} takes no value, but {} follows it", flag.name, excerpt(value)));
  }
  if (!flag.value.empty() && !flag.value.starts_with('[') && value.empty()) {
    throw InputError(fmt::format("-{0} needs a value: -{0} {1}", flag.name, flag.value));
  }
  if (flag.apply == nullptr) { return options.note(fmt::format("-{} is ignored: {}", flag.name, flag.help)); }
  try {
    flag.apply(options, value);
  } catch (const InputError& error) {
    throw InputError(fmt::format("-{} {}: {}", flag.name, excerpt(value), error.what()));
  }
}

void applyConfig(const fs::path& file, Options& options) {
  const TextFile lines = TextFile::read(file, MAX_CONFIG_BYTES);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    try {
      for (const Setting& setting : parseConfigLine(lines[i])) { apply(setting, options); }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", pathText(file), i + 1, error.what()));
    }
  }
  if (!options.dir.empty()) { options.note(fmt::format("-dir is ignored in {}", pathText(file))); }
}

Options gather(const std::vector<fs::path>& configs, const std::vector<Setting>& commandLine) {
  Options options;
  for (const fs::path& config : configs) { applyConfig(config, options); }
  for (const Setting& setting : commandLine) { apply(setting, options); }
  return options;
}

void requireFolder(std::string_view flag, const fs::path& folder) {
  if (std::error_code ignored; !fs::is_directory(folder, ignored)) {
    throw InputError(fmt::format("{} {}: there is no such folder", flag, pathText(folder)));
  }
}

void enter(const fs::path& folder) {
  requireFolder("-dir", folder);
  std::error_code error;
  fs::current_path(folder, error);
  if (error) { throw FileError(fmt::format("-dir {}: {}", pathText(folder), error.message())); }
}

void checkCombination(const Options& options) {
  if (options.json && options.command != Command::status) { throw InputError("-json goes with -status"); }
  const auto task = parseWorkLine(options.taskLine);
  if (options.residue && (!task || task->kind == TaskKind::pm1)) { throw InputError("-residue needs -prp P or -ll P"); }
}

void placeFiles(Options& options) {
  options.run.proofDir = options.pool / "proof";
  options.engine.tuneFile = "tune.txt";
  if (!options.cacheKernels) { return; }
  const fs::path userCache = os::userCacheFolder();
  options.engine.cacheDir =
      options.pool.empty() && !userCache.empty() ? userCache / PROGRAM_NAME : options.pool / "kernel-cache";
}

}  // namespace

void Options::note(std::string text) {
  constexpr std::size_t MOST_NOTES = 20;
  if (notes.size() < MOST_NOTES && std::ranges::count(notes, text) == 0) { notes.push_back(std::move(text)); }
}

Options readOptions(const std::vector<std::string>& arguments) {
  // Each reading tells where the next one finds more: the command line names the folder, and that may name a pool.
  const std::vector<Setting> commandLine = parseArguments(arguments);
  Options options = gather({}, commandLine);
  if (options.command == Command::help || options.command == Command::version) { return options; }
  if (!options.dir.empty()) { enter(options.dir); }
  options = gather({"config.txt"}, commandLine);
  if (!options.pool.empty()) {
    requireFolder("-pool", options.pool);
    options = gather({options.pool / "config.txt", "config.txt"}, commandLine);
  }
  checkCombination(options);
  placeFiles(options);
  return options;
}

}  // namespace gpuowl::app
