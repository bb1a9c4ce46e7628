// What -fft, -use and -carry ask for, parsed.
#pragma once

#include <set>
#include <vector>

#include "machine/options.h"
#include "plan/like.h"
#include "plan/request.h"

namespace gpuowl::machine {

struct Wishes {
  // Throws InputError for a malformed value.
  explicit Wishes(const EngineOptions& options);

  // Makes the device look as small as the user asks.
  void limit(plan::Hardware& hardware) const;
  // What limit() does, as -use spells it.
  [[nodiscard]] std::set<std::string> limits() const;
  // By PTX=0 or NO_ASM. Not for -fft gmp.
  [[nodiscard]] bool noAssembly() const;

  std::vector<plan::PlanRequest> requests;  // one, or a list for -bench
  const plan::Family* like = nullptr;
  std::optional<u32> localKb, maxThreads;
  bool noFp64 = false;
  bool noCuda = false;
};

}  // namespace gpuowl::machine
