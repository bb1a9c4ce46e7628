// worktodo.add, the file through which Prime95's users add lines to worktodo.txt; likewise for other names.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>

#include "work/work_file.h"

namespace gpuowl::work {

std::filesystem::path addFileOf(std::filesystem::path workFile);
// Whether mergeAddFile() has anything to do.
bool hasAddFile(const std::filesystem::path& workFile);

// The files that it reads.
std::array<std::filesystem::path, 2> addFilesOf(const std::filesystem::path& workFile);
// Moves their lines to the end of the work file. False while some must wait for a writer to end its line. Throws
// InputError for a failure that need not hold up other work.
bool mergeAddFile(const WorkFile& work);
// Replaces a work file that has no line left by an empty one. What is still appended to the old one is merged likewise.
void startAfresh(const std::filesystem::path& workFile);

}  // namespace gpuowl::work
