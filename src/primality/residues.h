// -residue: interim residues of a PRP or LL test from its start, to compare with another program's.
#pragma once

#include <functional>
#include <vector>

#include "engine/engine.h"
#include "formats/task.h"
#include "run/settings.h"

namespace gpuowl::primality {

using ResidueListener = std::function<void(u64 iteration, u64 res64)>;

// In one run that touches no file. Reports each of `iterations` once, in rising order, as soon as it has passed the
// test's check. Throws Stopped.
void reportResidues(const Task& task, std::vector<u64> iterations, const run::RunSettings& settings,
                    EngineSource& engines, const ResidueListener& report);

}  // namespace gpuowl::primality
