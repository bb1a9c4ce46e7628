// The table of the kinds of work, through which the rest of this folder sees a task. A line is a list of steps, each of
// one kind and with a result of its own: a test may have trial factoring and P-1 before it. A new kind is a folder with
// the mathematics, a TaskKind with its work line and result line, and a row in kinds.cpp.
//
// Everything here reports through the log, returns soon after a stop is requested, and may throw InputError (this task
// cannot run), DeviceError or FileError.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "engine/engine.h"
#include "formats/result_line.h"
#include "run/outcome.h"
#include "run/settings.h"
#include "run/task_state.h"

namespace gpuowl::machine {
class Machine;
}

namespace gpuowl::work {

// What a task may ask of its worker's device. Nothing is opened, planned or timed until it does.
struct Equipment {
  // For the task's exponent. A task of many `squarings` is worth a few seconds of timing plans.
  std::function<EngineSource&(u64 squarings)> engines;
  // For trial factoring; null leaves that to the host.
  machine::Machine* machine = nullptr;
  // Of the task's number. A new cofactor's test may rest on one.
  std::vector<ReportedResult> earlierResults{};
};

// Throws InputError for what needs no device to refuse: a factor that does not divide, a missing Cert start file.
void checkTask(const Task& task, const run::RunSettings& settings);

// Runs the task's next step, from its savefile or from the start: the factoring that a test still needs, or the task
// itself. A proof is in its folder before its result is returned. Until cleanUp(), another call soon gives the same
// result.
run::Outcome runTask(const Task& task, const run::RunSettings& settings, const Equipment& equipment);

// Whether the line has no step left after this result.
bool endsLine(const Task& task, const Result& result, const run::RunSettings& settings);
// Removes a step's files, once its result is recorded. The savefiles of a prime stay.
void cleanUp(const Task& task, const Result& result, const run::RunSettings& settings);

// Reads only names and header lines and changes nothing, so another process may be running the task.
run::TaskState taskState(const Task& task, const run::RunSettings& settings);

// The files and folders, directly inside `settings.dir`, that hold what the task has done so far. Not all need exist.
// Their names may depend on what else the folder holds, but their number and order depend only on the task.
std::vector<std::filesystem::path> taskFiles(const Task& task, const run::RunSettings& settings);

// The checkpoints that are there for parts of the task's trial factoring. This lists the folder.
std::vector<std::filesystem::path> levelFiles(const Task& task, const run::RunSettings& settings);
// Whether `levels` is such a part.
bool resumesLevels(const Task& task, const Task& levels);
// The factors in the folder's checkpoints, each set as the result of a range that is not complete.
std::vector<ReportedResult> unreportedFinds(const run::RunSettings& settings);
// For a kind that needs one, the file in `folder` that comes with the task's line and moves with it. It need not exist.
std::optional<std::filesystem::path> startFile(const Task& task, const std::filesystem::path& folder);

// Whether such a task goes before those of other kinds, as PrimeNet gives it little time.
bool runsFirst(TaskKind kind);

// Whether the task can store residues for a proof.
bool makesProof(const Task& task);

// The tasks that the names of the savefiles in `settings.dir` tell of, finished or not. A name gives the kind and the
// exponent, but no AID, bounds or factors.
std::vector<Task> savedTasks(const run::RunSettings& settings, std::string_view prefix = "");
// Their moduli, and perhaps a few more. This opens no file.
std::set<Modulus> savedModuli(const std::filesystem::path& folder);

}  // namespace gpuowl::work
