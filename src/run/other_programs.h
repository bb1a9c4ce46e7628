// The savefiles that other programs may have left for a piece of work, and that we cannot resume. Each gets a note in
// the log, and stays as it is.
#pragma once

#include "formats/task.h"
#include "run/save_folder.h"

namespace gpuowl::run {

// Of a test, Cert work or P-1. Those of a test that an earlier PRPLL kept under worker-<n>/ are moved to where we look.
void mentionOtherSavefiles(const RunSettings& settings, const SaveId& id);
// Of trial factoring.
void mentionOtherCheckpoints(const RunSettings& settings, const Task& task);

}  // namespace gpuowl::run
