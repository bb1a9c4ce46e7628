// Cert work: the squarings by which PrimeNet verifies another volunteer's proof.
#pragma once

#include "run/recovery.h"
#include "run/settings.h"

namespace gpuowl::primality {

// M<p>.cert, which holds the value to be squared.
std::filesystem::path certStartFile(const run::RunSettings& settings, u64 exponent);
// Throws InputError when that file is missing or has the wrong size.
void checkCertStartFile(const run::RunSettings& settings, u64 exponent);

// Throws Stopped, once saved, after a stop request or -iters.
Result runCert(const Task& task, const run::RunSettings& settings, run::Recovery& recovery);

}  // namespace gpuowl::primality
