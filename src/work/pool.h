// Moving a line from a shared work file to a worker's own, so that it ends up in exactly one of them.
//
// The worker writes the line, as a comment with a random ticket, to <its work file>.taking. Replacing the pool's line
// by that comment is the moment the line changes hands. Then the line joins the worker's file and both comments go.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "formats/text_file.h"

namespace gpuowl::work {

using LineChooser = std::function<std::optional<std::size_t>(const TextFile&)>;

// False when `choose` wants none of the pool's lines.
bool beginPoolMove(const std::filesystem::path& poolFile, const std::filesystem::path& ownFile,
                   const LineChooser& choose);

// Completes the move that this run or an earlier one began, if any. Until this succeeds, no line of `ownFile` may be
// run.
void finishPoolMove(const std::filesystem::path& ownFile);

}  // namespace gpuowl::work
