// The whole program but for its signals: from the command line to the exit code.
#pragma once

#include <string>
#include <vector>

#include "work/exit_code.h"

// `arguments` leaves out the program's name. -dir changes the current folder.
ExitCode runProgram(const std::vector<std::string>& arguments);
