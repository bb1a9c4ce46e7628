// -bench.
#pragma once

#include "tune/choose.h"

// Prints a table: each exponent with the plan that each request gives it. False when one went wrong.
bool bench(const Rig& rig, const std::vector<PlanRequest>& requests, std::vector<u64> exponents);
