// Sieves and tests batches of candidates, on a device or on the host.
#pragma once

#include <kernels/trial/contract.h>

#include <functional>
#include <memory>

#include "device/compiler.h"
#include "trial/method.h"
#include "trial/sieve.h"

namespace gpuowl::trial {

constexpr u32 MAX_NEAR_BITS = 26;
constexpr u32 BATCHES_IN_FLIGHT = 2;

// The candidates first + i step, for i below `count`.
struct Batch {
  mpz_class first;
  u32 count = 0;
  u32 nearBits = 0;  // a survivor is a hit when so many low bits of its excess are zero
};

struct Findings {
  std::vector<u32> hits;    // their values of i: the factors, and the near misses
  std::vector<u32> tested;  // the survivors in each segment
};

// (r^(p + 1) mod q) - r, which is 0 when q divides 2^p - 1. In Barrett's arithmetic r is 2, and otherwise 1/2 mod q.
// A kernel's value may differ from it by q.
mpz_class excessOf(const mpz_class& q, u64 exponent, KernelKind arithmetic);

class Searcher {
 public:
  explicit Searcher(const Method& how) : method(how), sieve(how.range.exponent, how.sieveLimit) {}
  virtual ~Searcher() = default;

  // The most segments in a batch.
  [[nodiscard]] virtual u32 maxSegments() const = 0;
  // The function waits for the report. Up to BATCHES_IN_FLIGHT may be uncalled; call the oldest first.
  virtual std::function<Findings()> start(const Batch& batch) = 0;

  [[nodiscard]] mpz_class candidate(const Batch& batch, u32 i) const;

  const Method method;
  const Sieve sieve;
};

std::unique_ptr<Searcher> hostSearcher(const Method& method);
// Compiles the kernels. It and its calls throw DeviceError.
std::unique_ptr<Searcher> deviceSearcher(const Method& method, const device::Compiler& compiler);
// The source of those kernels.
device::ProgramText programText(const Method& method, const Sieve& sieve);

}  // namespace gpuowl::trial
