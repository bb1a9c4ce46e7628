// A rough model of a plan's speed, fitted to timings on an H100. It only has to put the plans worth
// timing near the top.
#pragma once

#include "plan/fit.h"

namespace gpuowl::plan {

// `plan` is fitted.
double estimateMicros(const Plan& plan, const Hardware& hardware);
double estimatePassMicros(const Plan& plan, Pass pass, const Hardware& hardware);

}  // namespace gpuowl::plan
