// A long chain of squarings under the Gerbicz-Li check, with its savefiles, progress lines and recovery. PRP tests,
// Cert work and any other long powering are such chains.
//
// The chain is R(0) = base and R(k + 1) = R(k)^2, times 3 where the next bit of `bits` is set. With blocks of L
// iterations, D(k) = R(0) R(L) ... R(k - L) satisfies D(k) R(k) = base * 3^S * D(k)^(2^L), where S is the sum of the
// L-bit pieces of `bits` used so far. Any error since R(0) breaks that equation. See Darren Li and Yves Gallot, "An
// Efficient Modular Exponentiation Proof Scheme" (2022).
#pragma once

#include <string>
#include <vector>

#include "run/progress.h"
#include "run/recovery.h"
#include "run/saves.h"

namespace gpuowl::run {

// Work that rides along a chain and looks at chosen R(k).
class Rider {
 public:
  virtual ~Rider() = default;

  // The chain starts or restarts at `iteration`. `trailer` is what save() made there; it is empty at the start and
  // after an import. The last iteration that was visited, if any, is at most `iteration`.
  virtual void board(Engine& /*engine*/, u64 /*iteration*/, const Trailer& /*trailer*/) {}
  // The first iteration above `iteration` that it wants to see; any beyond the chain's end for none.
  [[nodiscard]] virtual u64 nextVisit(u64 iteration) const = 0;
  virtual void visit(Engine& engine, u64 iteration, const Reg& residue) = 0;
  // What it has asked of the device since the last call.
  virtual Effort takeEffort() { return {}; }
  // Checks its own work, before each save() and at the end. After a failure the chain goes back.
  virtual bool confirm(Engine& /*engine*/) { return true; }
  // Stops the chain at its next block, checked and saved, as a stop request would.
  [[nodiscard]] virtual bool wantsPause() const { return false; }
  // Takes snapshots now. The function, called in the background, adds them to a savefile's trailer.
  virtual std::function<void(Trailer&)> save(Engine& /*engine*/) {
    return [](Trailer&) {};
  }
  // Frees every register: the engine may go.
  virtual void alight() {}
};

struct Chain {
  std::string label;  // on the live bar
  mpz_class base = 3;
  u64 length = 0;
  mpz_class bits = 0;  // below 2^length, used from the top down
  std::string tag{};   // replaces "OK" and the blank tag in progress lines
  std::vector<Rider*> riders{};
};

// R(length), which is base^(2^length) * 3^bits. Throws Stopped, once saved, after a stop request or -iters.
mpz_class runChain(const Chain& chain, const RunSettings& settings, Saves& saves, Recovery& recovery);

}  // namespace gpuowl::run
