#include "app/commands.h"

#include "app/devices.h"
#include "app/help.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "formats/work_line.h"
#include "status/page.h"
#include "status/views.h"
#include "work/kinds.h"
#include "work/locks.h"
#include "work/worker.h"
#include "work/worker_files.h"

namespace gpuowl::app {

namespace {

work::ExitCode passedIf(bool passed) { return passed ? work::ExitCode::done : work::ExitCode::checkFailed; }

work::ExitCode print(std::string_view text) {
  fmt::print("{}", text);
  return work::ExitCode::done;
}

void greet(const Options& options) {
  say("{} {}", PROGRAM_NAME, programVersion());
  for (const std::string& note : options.notes) { say("note: {}", note); }
}

work::ExitCode report(const Options& options) {
  const auto file = std::filesystem::absolute(textPath(options.argument.empty() ? "report.html" : options.argument));
  replaceFile(file, status::reportPage(status::folderStatus(options)));
  return print(fmt::format("wrote {}\n", pathText(file)));
}

work::ExitCode residue(const Options& options, const machine::EngineOptions& engine) {
  const Task task = parseWorkLine(options.taskLine).value();
  const u64 iterations = *options.residue;
  if (const auto res64 =
          work::residueAfter(task, iterations, options.run, *machine::enginesFor(engine, task.exponent, iterations))) {
    say("{} {} res64 at iteration {}: {:016x}", task.exponent, kindName(task.kind), iterations, *res64);
  }
  return work::ExitCode::done;
}

work::ExitCode verify(const std::filesystem::path& proof, const machine::EngineOptions& engine) {
  const u64 exponent = work::proofExponent(proof);
  return passedIf(work::verifyProofFile(proof, *machine::enginesFor(engine, exponent, 0)).value_or(true));
}

std::vector<u64> benchExponents(const Options& options) {
  std::vector<u64> exponents;
  if (const auto task = parseWorkLine(options.taskLine)) { exponents.push_back(task->exponent); }
  if (options.argument.empty()) { return exponents; }
  for (const std::string_view item : split(options.argument, ',')) {
    if (!toWhole(item)) { throw InputError(fmt::format("-bench: {} is not an exponent", excerpt(item))); }
    checkExponent(exponents.emplace_back(*toWhole(item)));
  }
  return exponents;
}

// The commands that measure or check one device and leave the folder alone.
work::ExitCode runOnDevice(const Options& options, const machine::EngineOptions& engine) {
  switch (options.command) {
    case Command::work: return residue(options, engine);
    case Command::verify: return verify(textPath(options.argument), engine);
    case Command::bench: return passedIf(machine::runBench(engine, benchExponents(options)));
    case Command::selftest: return passedIf(machine::runSelftest(engine));
    default: return work::ExitCode::done;
  }
}

// The commands that own the folder and keep a log in it.
work::ExitCode runInFolder(const Options& options, const std::vector<machine::EngineOptions>& engines,
                           const std::vector<machine::DeviceListing>& devices) {
  const work::FolderLock lock;
  const LogScope log(work::WorkerFiles::of(0, engines.size()).log);
  greet(options);
  return work::guarded([&] {
    if (options.command == Command::work) { return work::runWorkers(lock, options, engines, devices); }
    for (const machine::EngineOptions& engine : engines) { machine::runTune(engine, options.argument, "config.txt"); }
    return work::ExitCode::done;
  });
}

work::ExitCode run(Options options) {
  if (options.command == Command::help) { return print(helpText(machine::deviceListings())); }
  if (options.command == Command::version) { return print(fmt::format("{} {}\n", PROGRAM_NAME, programVersion())); }
  if (options.command == Command::status) {
    return print((options.json ? status::statusJson : status::statusText)(status::folderStatus(options)));
  }

  if (options.command == Command::report) { return report(options); }

  const bool runsWorkFile = options.command == Command::work && options.taskLine.empty();
  if (!runsWorkFile) { options.engine.workersOnDevice = 1; }
  machine::checkEngineOptions(options.engine);
  const bool needsNoDevice = lowerCase(options.engine.fft) == "gmp" && options.devices.empty();
  const std::vector<machine::DeviceListing> devices =
      needsNoDevice ? std::vector<machine::DeviceListing>() : machine::deviceListings();
  std::vector<machine::EngineOptions> engines = workerEngines(options, devices);
  if (options.command == Command::work && !runsWorkFile) { engines.resize(1); }

  if (options.command == Command::tune || (options.command == Command::work && !options.residue)) {
    return runInFolder(options, engines, devices);
  }
  greet(options);
  work::ExitCode gravest = work::ExitCode::done;
  for (const machine::EngineOptions& engine : engines) { gravest = std::max(gravest, runOnDevice(options, engine)); }
  return gravest;
}

}  // namespace

work::ExitCode runProgram(const std::vector<std::string>& arguments) {
  return work::guarded([&] { return run(readOptions(arguments)); });
}

}  // namespace gpuowl::app
