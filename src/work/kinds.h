// Running one task, from its savefile or from the start. Everything here reports through the log, returns soon after
// a stop is requested, and may throw InputError (this task cannot run), DeviceError or FileError.
#pragma once

#include <optional>

#include "engine/engine.h"
#include "primality/task_state.h"
#include "run/outcome.h"
#include "run/settings.h"

namespace gpuowl::work {

// Throws InputError for what needs no engine to refuse: a factor that does not divide, a missing Cert start file.
void checkTask(const Task& task, const run::RunSettings& settings);

// A proof is in its folder before its result is returned. Until cleanUp(), another call soon gives the same result.
run::Outcome runTask(const Task& task, const run::RunSettings& settings, EngineSource& engines);

// Removes a task's files, once its result is recorded and its line is gone. The savefiles of a prime stay.
void cleanUp(const Task& task, const Result& result, const run::RunSettings& settings);

// -residue: the res64 after `iterations` of a PRP or LL task from its start, touching no file. Nothing when stopped.
std::optional<u64> residueAfter(const Task& task, u64 iterations, const run::RunSettings& settings,
                                EngineSource& engines);

// -verify, given engines for proofExponent(file). Says its verdict; nothing when stopped.
u64 proofExponent(const std::filesystem::path& file);
std::optional<bool> verifyProofFile(const std::filesystem::path& file, EngineSource& engines);

}  // namespace gpuowl::work
