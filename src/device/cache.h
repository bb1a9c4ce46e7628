// Compiled programs on disk, a file for each. A cache that cannot be read or written only makes the start slower.
#pragma once

#include <optional>

#include "device/compiler.h"
#include "device/opencl/cl.h"

namespace gpuowl::device {

// The name of a program's file. It depends on the device, its driver, the options and the source.
std::string cacheName(const Device& device, const ProgramText& text);

std::optional<cl::Program> loadCached(const Compiler& compiler, const ProgramText& text);
void storeCached(const Compiler& compiler, const ProgramText& text, const cl::Program& program);

std::string binaryOf(const cl::Program& program);

}  // namespace gpuowl::device
