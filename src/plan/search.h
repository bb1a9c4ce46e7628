// Finding the plans that can run an exponent on a device.
#pragma once

#include "plan/fit.h"
#include "plan/request.h"

namespace gpuowl::plan {

// A size that is asked for by name may use up this much of the margin on bits per word.
constexpr double OVERDRIVE_BITS = 0.1;

// The standard sizes are 8 to 15 times a power of 2; in integer transforms 8, 9, 12 or 14 times, and without M31 10.
u64 sizeAbove(const Arithmetic& arithmetic, u64 words);
u64 sizeBelow(const Arithmetic& arithmetic, u64 words);
// The smallest standard size that holds the exponent; 0 when there is none.
u64 sizeFor(const Arithmetic& arithmetic, u64 exponent);

struct Candidate {
  Plan plan;
  double micros;  // estimated or measured
};

// Plans that meet the request, the most promising first. Throws InputError, saying what is needed, when there is none;
// that is TooLarge when no larger exponent would have one either. It may take a second, so it throws Stopped too.
std::vector<Candidate> findPlans(const PlanRequest& request, u64 exponent, const Hardware& hardware);

// The plan with the knobs laid over its own.
Plan withKnobs(Plan plan, const Knobs& knobs);

}  // namespace gpuowl::plan
