// The verdict on a new cofactor, without a new test. Every cofactor of a number has the same squarings of 3.
#pragma once

#include <set>
#include <span>

#include "formats/result_line.h"
#include "run/recovery.h"

namespace gpuowl::primality {

// Those of the task's number, of any kind.
using EarlierResults = std::span<const ReportedResult>;

// Adds what its known factors lack of these divisors, which may overlap with those and each other.
Task withFactors(Task task, const std::set<mpz_class>& divisors);
bool lacksFactorOf(const Task& task, const Task& earlier);

// An assignment asks for an independent test, so only a line that has no AID may rest on an earlier one.
bool mayReuseTest(const Task& task);
// All the `earlier` results of its kind, if each lacks one of the task's factors. Otherwise none, as the task is then a
// repeat.
std::vector<ReportedResult> resultsWithFewerFactors(const Task& task, EarlierResults earlier);
// From a valid proof in the folder that lacks one of the task's factors, or with no proof, from such a result. Throws
// Stopped.
std::optional<Result> resultFromEarlierTest(const Task& task, EarlierResults earlier, const run::RunSettings& settings,
                                            run::Recovery& recovery);
// Whether a proof, savefiles or a result would spare that test its squarings.
bool hasEarlierTest(const Task& task, EarlierResults earlier, const run::RunSettings& settings);

}  // namespace gpuowl::primality
