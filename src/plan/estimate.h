// A rough model of a plan's speed, fitted to timings on an H100. It only has to put the plans worth
// timing near the top.
#pragma once

#include "plan/fit.h"

namespace gpuowl::plan {

double estimateMicros(const Fitted& fit);
double estimatePassMicros(const Fitted& fit, Pass pass);

}  // namespace gpuowl::plan
