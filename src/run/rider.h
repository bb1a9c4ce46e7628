// Work that rides along a chain of squarings and looks at chosen R(k): storing a proof's residues, P-1 stage 1.
#pragma once

#include <functional>

#include "engine/engine.h"
#include "formats/savefile.h"
#include "run/meter.h"

namespace gpuowl::run {

class Rider {
 public:
  virtual ~Rider() = default;

  // The chain starts or restarts at `iteration`. `trailer` is what save() made there; it is empty at the start and
  // after an import. The last iteration that was visited, if any, is at most `iteration`.
  virtual void attach(Engine& /*engine*/, u64 /*iteration*/, const Trailer& /*trailer*/) {}
  // The first iteration above `iteration` that it wants to see; any beyond the chain's end for none.
  [[nodiscard]] virtual u64 nextVisit(u64 /*iteration*/) const { return UINT64_MAX; }
  virtual void visit(Engine& /*engine*/, u64 /*iteration*/, const Reg& /*residue*/) {}
  // What it has asked of the device since the last call.
  virtual Effort takeEffort() { return {}; }
  // Checks its own work, before each save() and at the end. After a failure the chain goes back.
  virtual bool confirm(Engine& /*engine*/) { return true; }
  // A check has passed, which vouches for all that it has seen.
  virtual void vouched() {}
  // Ends the chain's run at its next block, checked and saved, as End::calledOff.
  [[nodiscard]] virtual bool callsOff() const { return false; }
  // Takes snapshots now. The function, called in the background, adds them to a savefile's trailer.
  virtual std::function<void(Trailer&)> save(Engine& /*engine*/) {
    return [](Trailer&) {};
  }
  // Frees every register: the engine may go. It may be called without attach().
  virtual void detach() {}
};

}  // namespace gpuowl::run
