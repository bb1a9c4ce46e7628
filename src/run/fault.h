// The ways in which work on a device goes wrong.
#pragma once

namespace gpuowl::run {

enum class Fault {
  none,
  check,      // the Gerbicz check, or any other check of the arithmetic, failed
  jacobi,     // the Jacobi check failed
  roundOff,   // round-off was too high
  tightPlan,  // and was so again on the same stretch, which a passing fault of the card would not repeat
  stall,      // a work-group gave up waiting for another
  memory,     // the device refused memory
  lost,       // the driver was reset
  device,     // any other failure of the driver, or a plan that does not work at all
};

// Whether a sound card would have avoided it.
constexpr bool blamesCard(Fault fault) {
  return fault == Fault::check || fault == Fault::jacobi || fault == Fault::roundOff || fault == Fault::lost;
}

}  // namespace gpuowl::run
