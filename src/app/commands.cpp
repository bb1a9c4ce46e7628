#include "app/commands.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "app/device_commands.h"
#include "app/devices.h"
#include "app/folder_commands.h"
#include "app/help.h"
#include "app/join.h"
#include "app/restart.h"
#include "app/scope.h"
#include "base/errors.h"
#include "base/finally.h"
#include "base/log.h"
#include "base/version.h"
#include "control/controller.h"
#include "machine/machine.h"
#include "status/health.h"
#include "work/locks.h"
#include "work/worker.h"
#include "work/worker_files.h"

namespace gpuowl::app {

namespace {

using work::ExitCode;
using Engines = std::vector<machine::EngineOptions>;

// For a command whose text is its whole job. A reader that has had enough, as `head` has, is no failure.
ExitCode print(std::string_view text) {
  if ((std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) && errno != EPIPE) {
    throw FileError("standard output: " + std::generic_category().message(errno));
  }
  return ExitCode::done;
}

void greet(const Options& options) {
  say("{} {}", PROGRAM_NAME, programVersion());
  for (const std::string& note : options.notes) { say("note: {}", note); }
  for (const std::string& note : options.idleFlags) { say("note: {}", note); }
}

ExitCode runWork(const Options& options, const work::FolderLock& lock, const Engines& engines,
                 const std::vector<machine::DeviceListing>& devices) {
  control::ControlSettings controls = options.control;
  controls.isRestart = isRestart();
  controls.pool = options.pool;
  control::Controller controller(controls, options.folder(), control::Controller::Role::ownsFolder,
                                 cardsOf(engines, devices));
  std::vector<work::WorkerSetup> setups;
  for (const machine::EngineOptions& engine : engines) {
    control::Governor& governor = controller.governor(setups.size());
    setups.push_back({engine, options.run, devices.empty() ? "" : devices[engine.device.value_or(0)].uid, &governor});
    setups.back().run.supervisor = &governor;
  }
  machine::onProcessRefused([&controller] {
    if (askForRestart()) { controller.evacuate(); }
  });
  const Finally forgetController([] { machine::onProcessRefused({}); });
  const ExitCode code = work::guarded([&] {
    if (!options.joinUser.empty()) { join(options, engines, controller); }
    return work::runWorkers(lock, options, setups);
  });
  restIfDue();
  return code;
}

ExitCode runTune(const Options& options, const Engines& engines, const std::vector<machine::DeviceListing>& devices) {
  const control::Controller listener({}, options.folder(), control::Controller::Role::ownsFolder, {});
  return runOnDevices(options, engines, cardsOf(engines, devices));
}

ExitCode compute(Options options) {
  if (!hasManyTasks(options)) { options.engine.workersOnDevice = 1; }
  options.engine.shared = machine::shareDevices(options.engine.workersOnDevice);
  const machine::Machine checked(options.engine);  // a bad -fft or -use is refused before any task is taken
  const bool needsNoDevice = options.engine.isGmp() && options.devices.empty();
  const auto devices = needsNoDevice ? std::vector<machine::DeviceListing>() : machine::deviceListings();
  Engines engines = workerEngines(options, devices);
  if (!hasManyTasks(options) && (options.command == Command::work || options.command == Command::residue)) {
    engines.resize(1);
  }

  if (options.command != Command::work && options.command != Command::tune) {
    greet(options);
    return runOnDevices(options, engines, cardsOf(engines, devices));
  }
  const work::FolderLock lock(options.folder());
  const LogScope log(work::WorkerFiles::of(0, engines.size(), options).log);
  greet(options);
  if (options.command == Command::tune) { return runTune(options, engines, devices); }
  return work::guarded([&] { return runWork(options, lock, engines, devices); });
}

ExitCode run(const Options& options) {
  // These print nothing but their text, and the others greet.
  if (options.command == Command::order || options.command == Command::status || options.command == Command::report) {
    for (const std::string& note : options.idleFlags) { logError("note: " + note); }
  }
  switch (options.command) {
    case Command::help: return print(helpText(machine::deviceListings()));
    case Command::version: return print(fmt::format("{} {}\n", PROGRAM_NAME, programVersion()));
    case Command::status: return print(showStatus(options));
    case Command::report: return print(writeReport(options));
    case Command::health: {
      const status::Checkup checkup = status::checkUp(options.folder());
      print(checkup.text + '\n');
      return checkup.isGood ? ExitCode::done : ExitCode::checkFailed;
    }
    case Command::order:
      return work::guarded([&] { return print(control::giveOrder(options.folder(), options.order) + '\n'); },
                           ExitCode::unfinished);
    case Command::nothing: greet(options); return ExitCode::done;
    default: return compute(options);
  }
}

}  // namespace

ExitCode runProgram(const std::vector<std::string>& arguments) {
  return work::guarded([&] { return run(readOptions(arguments)); });
}

}  // namespace gpuowl::app
