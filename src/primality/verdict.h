// What a test found, in words. It is said as soon as it is known, before any file is written for it.
#pragma once

#include <string>

#include "formats/result.h"

namespace gpuowl::primality {

// "2^9697 - 1", or "the cofactor of 2^9697 - 1".
std::string numberName(const Task& task);

// A sentence for a composite number. For a prime, a banner and what to do next.
void sayVerdict(const Task& task, const Result& result);

}  // namespace gpuowl::primality
