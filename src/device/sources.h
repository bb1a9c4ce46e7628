// The files of kernels/, which the build embeds.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace gpuowl::device {

// By path within kernels/.
const std::map<std::string_view, std::string_view>& kernelFiles();

// A file with its #include lines replaced, and #line marks so that the compiler names the right place.
std::string splicedSource(std::string_view path);

}  // namespace gpuowl::device
