// The whole program but for its signals: from the command line to the exit code.
#pragma once

#include <string>
#include <vector>

#include "work/exit_code.h"

namespace gpuowl::app {

// `arguments` leaves out the program's name.
work::ExitCode runProgram(const std::vector<std::string>& arguments);

}  // namespace gpuowl::app
