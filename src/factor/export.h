// -exportStage1: adds resume lines to the user's file, once, wherever the process dies.
#pragma once

#include "run/save_folder.h"

namespace gpuowl::factor {

// A mark beside the savefiles tells where the work's last lines begin. When a restart gives the same ones again, only
// what the file lacks of them is added.
void exportLines(const std::string& lines, const run::SaveId& work, const run::RunSettings& settings);

}  // namespace gpuowl::factor
