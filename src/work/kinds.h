// Running one task, from its savefile or from the start. Everything here reports through the log, returns soon after
// a stop is requested, and may throw InputError (this task cannot run), DeviceError or FileError.
#pragma once

#include <optional>

#include "engine/engine.h"
#include "run/outcome.h"
#include "run/settings.h"

// Throws InputError for what needs no engine to refuse: a factor that does not divide, a missing Cert start file.
void checkTask(const Task& task, const RunSettings& settings);

// A proof is in its folder before its result is returned. Until cleanUp(), another call soon gives the same result.
Outcome runTask(const Task& task, const RunSettings& settings, EngineSource& engines);

// Removes a task's files, once its result is recorded and its line is gone. The savefiles of a prime stay.
void cleanUp(const Task& task, const Result& result, const RunSettings& settings);

// -residue: the res64 after `iterations` of a PRP or LL task from its start, touching no file. Nothing when stopped.
std::optional<u64> residueAfter(const Task& task, u64 iterations, const RunSettings& settings, EngineSource& engines);

// -verify, given engines for proofExponent(file). Says its verdict; nothing when stopped.
u64 proofExponent(const std::filesystem::path& file);
std::optional<bool> verifyProofFile(const std::filesystem::path& file, EngineSource& engines);

struct TaskState {
  u64 iteration = 0;  // 0 before the first savefile
  u64 total = 0;
  double seconds = 0;  // spent on those iterations
  u64 errors = 0;
  int proofPower = 0;
  u64 proofBytes = 0;        // the disk that the proof takes at its peak
  u64 proofBytesStored = 0;  // the part of that already taken
};

// -status: reads only names and header lines and changes nothing, so another process may be running the task.
TaskState taskState(const Task& task, const RunSettings& settings);
