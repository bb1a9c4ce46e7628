// Running a long chain of squarings under the Gerbicz-Li check: when to check, what to save, and how to resume. PRP
// tests, Cert work and P-1 stage 1 are such chains.
#pragma once

#include <string>
#include <vector>

#include "run/outcome.h"
#include "run/recovery.h"
#include "run/rider.h"
#include "run/saves.h"

namespace gpuowl::run {

// R(0) = base, and R(k + 1) = R(k)^2, times 3 where the next bit of `bits` is set.
struct Chain {
  std::string label;  // on the live bar
  mpz_class base = 3;
  u64 length = 0;
  mpz_class bits = 0;  // below 2^length, used from the top down
  std::string tag{};   // replaces "OK" and the blank tag in progress lines
  std::vector<Rider*> riders{};
};

struct ChainEnd {
  End end = End::finished;
  mpz_class residue;  // once finished: R(length), which is base^(2^length) * 3^bits
};

// Throws Stopped, once saved, after a stop request.
ChainEnd runChain(const Chain& chain, const RunSettings& settings, Saves& saves, Recovery& recovery);

}  // namespace gpuowl::run
