// The commands that check a residue or a proof, and leave no file behind.
#pragma once

#include <optional>

#include "engine/engine.h"
#include "formats/task.h"
#include "run/settings.h"

namespace gpuowl::work {

// -residue: the res64 after `iterations` of a PRP or LL task from its start, touching no file. Nothing when stopped.
std::optional<u64> residueAfter(const Task& task, u64 iterations, const run::RunSettings& settings,
                                EngineSource& engines);

// -verify, given engines for proofExponent(file). Says its verdict; nothing when stopped.
u64 proofExponent(const std::filesystem::path& file);
std::optional<bool> verifyProofFile(const std::filesystem::path& file, EngineSource& engines);

}  // namespace gpuowl::work
