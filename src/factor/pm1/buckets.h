// A P-1 stage 1 that rides along a chain of squarings, as in GpuOwl 7: base^E is the product of R(k) over the set bits
// k of E. Along a PRP test it costs only these multiplications.
//
// E is read from its lowest bit in windows that begin with a set bit, and each window's R(k) goes into the bucket of
// the window's value (Yao's method). The chain's check vouches for R(k). To vouch for the buckets, R(k) also goes into
// a witness, which their product must equal.
#pragma once

#include <optional>
#include <vector>

#include "run/chain.h"

namespace gpuowl::factor {

// The best window for an exponent of `bits` bits in the memory there is.
unsigned windowBits(u64 bits, const EngineInfo& info);
// A window takes two multiplications, and is followed by one zero on average.
constexpr double multiplicationsPerBit(unsigned window) { return 2.0 / (window + 1); }

class Buckets : public run::Rider {
 public:
  // `e` is E, which is even and stems from the bound `b1`. `cost` is that of a multiplication, in squarings.
  Buckets(mpz_class e, u64 b1, double cost, run::Recovery& taskRecovery);

  [[nodiscard]] u64 bits() const { return mpz_sizeinbase(exponent.get_mpz_t(), 2); }
  // base^E, after the chain was called off or has ended. Nothing when the chain had gone ahead without this rider.
  [[nodiscard]] std::optional<mpz_class> result() const;

  void attach(Engine& engine, u64 iteration, const Trailer& trailer) override;
  [[nodiscard]] u64 nextVisit(u64 iteration) const override;
  void visit(Engine& engine, u64 iteration, const Reg& residue) override;
  run::Effort takeEffort() override;
  bool confirm(Engine& engine) override;
  [[nodiscard]] bool callsOff() const override { return leftBehind || bitsDone >= bits(); }
  std::function<void(Trailer&)> save(Engine& engine) override;
  void detach() override;

 private:
  std::pair<mpz_class, mpz_class> fold(Engine& engine);

  mpz_class exponent;
  u64 bound;
  double costInSquarings;
  run::Recovery& recovery;
  unsigned window = 1;
  bool leftBehind = false;  // the chain has passed an R(k) that is still needed
  u64 bitsDone = 0;
  u64 multiplications = 0;                  // not yet reported
  mpz_class value;                          // base^(E mod 2^bitsDone), as of the last confirm()
  std::vector<std::optional<Reg>> buckets;  // for the values 1, 3, 5 ...; an empty one stands for 1
  std::optional<Reg> witness;
};

}  // namespace gpuowl::factor
