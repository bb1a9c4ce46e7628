// -reclaim: taking over from a worker that will not run again.
#pragma once

#include <filesystem>

#include "work/settings.h"

namespace gpuowl::work {

// Finishes the results and the moves that the worker in `settings.reclaim` had begun, and then moves each of its lines
// to `ownFile`, with the savefiles and proof residues. Its results stay where they are. Throws FolderInUse if it runs.
void reclaim(const WorkSettings& settings, const std::filesystem::path& ownFile);

}  // namespace gpuowl::work
