// The recovery ladder that all work shares: retry from the last good state, then on a safer plan, then on plain
// kernels, and then give up.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "engine/engine.h"
#include "formats/result.h"
#include "formats/savefile.h"

namespace gpuowl::run {

enum class Fault { none, check, jacobi, roundOff };

class Recovery {
 public:
  explicit Recovery(EngineSource& engines) : source(engines) {}

  // Calls `attempt` until it returns Fault::none. Each call builds its registers anew from the last good state, as
  // the engine may have changed. A DeviceError counts as a fault, and one is thrown when nothing is left to try.
  void persist(const std::function<Fault(Engine&)>& attempt);

  // Faults count as repeated until a check passes at or beyond the iteration where the last one showed.
  void failedAt(u64 iteration) { faultIteration = std::max(faultIteration, iteration); }
  void progressed(u64 iteration = UINT64_MAX);

  // Waits for the device. A fault when round-off was too high since the last call, or when a few squarings with a
  // known answer go wrong, as on a device that returns zeros or noise. Call it before saving anything, with the
  // outcome of the caller's own check.
  [[nodiscard]] Fault inspect(bool checkPassed = true);
  // The worst that the last inspect() saw.
  [[nodiscard]] double roundOff() const { return lastHealth.roundOff; }

  // The current engine, opened and announced with an "FFT:" line on first use.
  Engine& engine();

  [[nodiscard]] const ErrorCounts& errors() const { return counts; }
  // For the end of a progress line: "errors 2", or nothing.
  [[nodiscard]] std::string errorNote() const;
  // Error counts and the rung outlive the process in savefiles. Restore before the first attempt.
  void record(Savefile& file) const;
  void restore(const Savefile& file);
  // Fills in the errors and the transform.
  void describe(Result& result);

 private:
  std::string count(Fault fault);  // returns its cause in words
  void descend(const std::string& cause);
  bool retreat();

  EngineSource& source;
  std::unique_ptr<Engine> current;
  ErrorCounts counts;
  Health lastHealth;
  u64 retreats = 0;
  u64 faultIteration = 0;
  int strikes = 0;      // faults on this rung since the last progress
  int planStrikes = 0;  // round-off and device errors on this rung, which progress does not excuse
};

}  // namespace gpuowl::run
