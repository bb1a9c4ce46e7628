#include "app/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "app/join.h"
#include "app/scope.h"
#include "app/spelling.h"
#include "app/values.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/os.h"
#include "base/text.h"
#include "base/version.h"
#include "formats/config.h"
#include "formats/ini_file.h"
#include "formats/resume_line.h"
#include "formats/text_file.h"
#include "formats/work_line.h"
#include "plan/request.h"
#include "run/factors.h"
#include "work/client.h"

namespace gpuowl::app {

namespace fs = std::filesystem;

namespace {

constexpr u64 MAX_CONFIG_BYTES = 1 << 20;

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
  if (flag.apply == nullptr) {
    return options.note(fmt::format("-{} is ignored: it is another program's flag", flag.name));
  }
  try {
    flag.apply(options, value);
  } catch (const InputError& error) {
    throw InputError(fmt::format("-{} {}: {}", flag.name, excerpt(value), error.what()));
  }
}

// The cards that -join has written down are those of the copy in that folder, and not those of a pool's workers.
void applyConfig(const fs::path& folder, bool isPool, Options& options) {
  const fs::path file = within(folder, "config.txt");
  const TextFile lines = TextFile::read(file, MAX_CONFIG_BYTES);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    try {
      for (const Setting& setting : parseConfigLine(lines[i])) {
        if (!isPool || !lines[i].ends_with(JOIN_MARK) || setting.flag == "-join") { apply(setting, options); }
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", pathText(file), i + 1, error.what()));
    }
  }
  if (!options.dir.empty()) { options.note(fmt::format("-dir is ignored in {}", pathText(file))); }
}

// Those of its settings that decide what is run and reported. A missing one has the value in mfaktc's own file.
void applyMfaktcSettings(const fs::path& file, Options& options) {
  auto values = readIniFile(file);
  const auto number = [&](const char* name, u64 absent, u64 most) {
    const auto& [text, lineNumber] = values[lowerCase(name)];
    try {
      return text.empty() ? absent : whole(text, 0, most);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {} {}: {}", pathText(file), lineNumber, name, excerpt(text), error.what()));
    }
  };
  options.user = values["v5userid"].text;
  options.computer = values["computerid"].text;
  options.run.byLevel = number("Stages", 0, 1) != 0;
  options.run.afterFactor = static_cast<run::AfterFactor>(number("StopAfterFactor", 1, 2));
}

// Where settings come from beside the command line. Each may be empty, and the later win.
struct Sources {
  fs::path iniFile{};
  fs::path pool{};
  fs::path folder{};
};

Options gather(const Sources& sources, const std::vector<Setting>& commandLine) {
  Options options;
  if (!sources.iniFile.empty()) { applyMfaktcSettings(sources.iniFile, options); }
  if (!sources.pool.empty()) { applyConfig(sources.pool, true, options); }
  if (!sources.folder.empty()) { applyConfig(sources.folder, false, options); }
  for (const Setting& setting : commandLine) { apply(setting, options); }
  return options;
}

bool isFolder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

void requireFolder(std::string_view flag, const fs::path& folder) {
  if (isFolder(folder)) { return; }
  throw InputError(
      fmt::format("{} {}: there is no such folder", flag, pathText(fs::absolute(folder).lexically_normal())));
}

// As within(). No shell has expanded a leading ~ in config.txt or after a =, so this does, unless that names a folder.
fs::path placed(const fs::path& folder, const fs::path& typed) {
  const char* const home = std::getenv("HOME");
  if (typed.empty() || *typed.begin() != "~" || home == nullptr || isFolder(folder / "~")) {
    return within(folder, typed);
  }
  return textPath(home + pathText(typed).substr(1));
}

// A path is relative to the work folder. But the shell completes names in the current one, so what the command line
// names to be read may be there instead.
fs::path existing(const fs::path& folder, const fs::path& typed, bool isOnCommandLine) {
  std::error_code ignored;
  const bool isOnlyHere = !fs::exists(placed(folder, typed), ignored) && fs::exists(typed, ignored);
  return typed.empty() || (isOnCommandLine && isOnlyHere) ? typed : placed(folder, typed);
}

// A new worker's folder is made where the work comes from elsewhere. Otherwise a missing one is a slip of the hand.
fs::path workFolder(const Options& commandLine) {
  const fs::path dir = placed(".", commandLine.dir);
  if (dir.empty()) { return "."; }
  const bool bringsWork = commandLine.command == Command::work && commandLine.residues.empty() &&
                          (commandLine.flagTask || !commandLine.pool.empty() || !commandLine.joinUser.empty());
  if (!isFolder(dir) && (bringsWork || commandLine.command == Command::tune)) {
    if (!commandLine.pool.empty() && !isFolder(commandLine.pool)) {
      requireFolder("-pool", placed(dir, commandLine.pool).lexically_normal());
    }
    makeFolders(dir);
  }
  requireFolder("-dir", dir);
  return dir;
}

// Empty when there is none.
fs::path iniFileOf(const fs::path& folder, const fs::path& named) {
  if (named.empty()) { return work::iniFileIn(folder); }
  fs::path file = existing(folder, named, true);
  if (!fileSize(file)) { throw InputError(fmt::format("-inifile {}: there is no such file", pathText(file))); }
  return file;
}

// From the folder's own settings, as the names in a pool's are those of the pool's files. With a pool, each result
// goes to the file that the client of its line reads, unless -inifile names settings that no client shows.
void takeFileNames(Options& options, const fs::path& folder, const fs::path& iniFile) {
  const work::IniNames names = work::namesIn(iniFile);
  options.workFile = names.work;
  const bool isNamed = !options.iniFile.empty();
  if (!options.results.empty() || (!options.pool.empty() && !isNamed)) { return; }
  const bool isUnseenMfaktc = isNamed && options.pool.empty() && !work::clientResults(folder);
  options.results = names.results.empty() && isUnseenMfaktc ? fs::path(work::MFAKTC_RESULTS) : names.results;
}

// PRPLL's -fft takes a range or a list of sizes to tune. Here those give the range of exponents.
void tuneSizes(Options& options) {
  const std::string list = replaced(options.engine.fft, "-", ",");
  if (options.command != Command::tune || list.find(',') == std::string::npos || list.starts_with(',')) { return; }
  std::set<u64> limits;
  for (const std::string_view item : split(list, ',')) {
    const plan::PlanRequest request = plan::parseRequest(item);
    if (request.words == 0) { return; }
    limits.insert(request.arithmetic->maxExponent(request.words));
  }
  options.tuneList = fmt::format("exp={}-{},{}", *limits.begin() / 100 * 99, *limits.rbegin(), options.tuneList);
  options.engine.fft.clear();
}

void checkCombination(const Options& options) {
  if (options.json && options.command != Command::status) { throw InputError("-json goes with -status"); }
  if (!options.residues.empty() && !(options.flagTask && isTest(options.flagTask->task.kind))) {
    throw InputError("-residue needs -prp P or -ll P");
  }
  const bool takesOne =
      !options.residues.empty() || options.command == Command::bench || options.command == Command::stress;
  if (options.flagTask && options.flagTask->isRange() && (takesOne || !options.knownFactors.empty())) {
    throw InputError("-factors, -residue, -bench and -stress are for one number, not for a range");
  }
  if (!options.importFile.empty() && (takesOne || !options.knownFactors.empty())) {
    throw InputError("-factors, -residue, -bench and -stress do not go with -importStage1");
  }
}

void addKnownFactors(Options& options) try {
  if (!options.flagTask || options.knownFactors.empty() || options.command != Command::work) { return; }
  work::FlagTask& flag = *options.flagTask;
  flag.form += fmt::format(",\"{}\"", run::factorList(options.knownFactors));
  flag.task = parseWorkLine(flag.lineFor(flag.task.modulus)).value();
} catch (const InputError& error) { throw InputError(fmt::format("-factors: {}", error.what())); }

void readImports(Options& options, const fs::path& folder) {
  if (options.importFile.empty() || options.command != Command::work) { return; }
  options.flagTask->imported = resumeTasks(existing(folder, options.importFile, true));
  options.flagTask->task = options.flagTask->imported.front();
}

// A pool's config.txt may have -join for the copy in the pool's own folder, which is the one to keep the client.
void settleJoin(Options& options, const Options& typed) {
  options.joinIsTyped = !typed.joinUser.empty();
  std::error_code ignored;
  const bool hasOuterPool = !options.pool.empty() && !fs::equivalent(options.pool, typed.folder(), ignored);
  if (hasOuterPool && options.joinIsTyped) { throw InputError("-join goes in the pool's own folder, not with -pool"); }
  if (options.user.empty()) { options.user = options.joinUser; }
  if (hasOuterPool || options.command != Command::work || options.flagTask) { options.joinUser.clear(); }
  options.wait = options.wait || !options.joinUser.empty();
}

void placeFiles(Options& options, const fs::path& folder) {
  options.run.dir = folder;
  for (fs::path* path : {&options.workFile, &options.results, &options.reportFile, &options.run.tmpDir,
                         &options.run.exportFile, &options.engine.dumpDir}) {
    if (!path->empty()) { *path = placed(folder, *path); }
  }
  if (std::string& program = options.control.notify; program.starts_with("~/")) {
    program = pathText(fs::absolute(placed(folder, textPath(program))));
  }
  options.reclaim = existing(folder, options.reclaim, true);
  for (fs::path& proof : options.proofs) { proof = existing(folder, proof, true); }
  options.run.proofDir = within(options.pool.empty() ? folder : options.pool, "proof");
  options.engine.timingsFolder = folder;
  if (!options.cacheKernels) { return; }
  const fs::path userCache = os::userCacheFolder();
  options.engine.cacheDir = options.pool.empty() && !userCache.empty()
                                ? userCache / PROGRAM_NAME
                                : within(options.pool.empty() ? folder : options.pool, "kernel-cache");
}

}  // namespace

void Options::note(std::string text) {
  constexpr std::size_t MOST_NOTES = 20;
  if (notes.size() < MOST_NOTES && std::ranges::count(notes, text) == 0) { notes.push_back(std::move(text)); }
}

Options readOptions(const std::vector<std::string>& arguments) {
  // The command line names the folder, and either may name a pool. So the settings are gathered again as each is known.
  const std::vector<Setting> commandLine = parseArguments(withImpliedFlags(arguments));
  Options typed = gather({}, commandLine);
  if (typed.command == Command::help || typed.command == Command::version) { return typed; }
  const fs::path folder = typed.run.dir = workFolder(typed);
  // A slip in config.txt must not keep a run from stopping.
  if (typed.command == Command::order || typed.command == Command::health) {
    if (typed.dir.empty() && !typed.pool.empty() && !work::FolderLock::linesInHand(folder)) {
      requireFolder("-pool", typed.run.dir = placed(folder, typed.pool));
    }
    typed.idleFlags = idleFlags(commandLine, typed);
    return typed;
  }

  Options options = gather({.folder = folder}, commandLine);
  const fs::path pool = existing(folder, options.pool, !typed.pool.empty());
  const fs::path iniFile = iniFileOf(folder, options.iniFile);
  if (!pool.empty()) { requireFolder("-pool", pool); }
  options = gather({iniFile.empty() && !pool.empty() ? work::iniFileIn(pool) : iniFile, pool, folder}, commandLine);
  options.pool = pool;
  takeFileNames(options, folder, iniFile);
  checkCombination(options);
  if (options.command == Command::work && !options.residues.empty()) { options.command = Command::residue; }
  addKnownFactors(options);
  readImports(options, folder);
  tuneSizes(options);
  settleJoin(options, typed);
  options.idleFlags = idleFlags(commandLine, options);
  placeFiles(options, folder);
  return options;
}

}  // namespace gpuowl::app
