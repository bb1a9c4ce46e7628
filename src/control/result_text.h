// A recorded result in words, for events, -status and the report.
#pragma once

#include <string>

#include "formats/result_line.h"

namespace gpuowl::control {

inline bool isFind(const Result& result) { return result.prime || !result.factors.empty(); }

// "is composite", "has the factor 23", "has no factor from 2^60 to 2^70" ...
std::string verdictText(const ReportedResult& reported);
// "2^11 - 1 has the factor 23".
std::string resultSentence(const ReportedResult& reported);

}  // namespace gpuowl::control
