// A result as the one line of JSON that AutoPrimeNet and PrimeNet read.
#pragma once

#include <ctime>
#include <string>
#include <string_view>

#include "formats/result.h"
#include "formats/task.h"

namespace gpuowl::inline formats {

// Who found a result; empty members are left out.
struct Credit {
  std::string user;
  std::string computer;
  std::string uid;  // of the GPU
};

std::string formatResultLine(const Task& task, const Result& result, const Credit& credit, std::time_t time);

// The same line for another assignment id, or for none.
std::string withAid(std::string_view line, const std::string& aid);

// Reads back only what a line says about the number: `kind`, `prime` and `factors`. Throws InputError.
Result parseVerdict(std::string_view line);

}  // namespace gpuowl::inline formats
