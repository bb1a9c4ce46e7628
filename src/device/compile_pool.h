// Compiling in parallel. NVIDIA's driver holds one lock through most of a build, so threads gain little: copies of this
// program do the work instead. They take job files from the kernel cache, and leave the binaries there.
#pragma once

#include <span>

#include "device/compiler.h"

namespace gpuowl::device {

// The executable that passes its arguments to serveAsHelper(). There are no helpers until it is set.
void setHelperProgram(std::filesystem::path program);

// How many would share a long list of programs; under 2 is none.
u64 helperCount(const Compiler& compiler);

// Has helpers fill the cache with the programs that it lacks. Whatever they fail at is left to Compiler::build().
// Throws Stopped.
void compileAhead(const Compiler& compiler, std::span<const ProgramText> texts);

// True, once the work is done, when those are a helper's arguments.
bool serveAsHelper(const std::vector<std::string>& arguments);

}  // namespace gpuowl::device
