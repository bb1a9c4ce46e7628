// The Lucas-Lehmer sequence on an engine. It holds s(k) times a power of two, so that a second test of the same number
// sees other data.
//
// s(k) is the trace of (2 + sqrt 3)^(2^k). That power is s(k) / 2 + u(k) sqrt 3 with u(k + 1) = u(k) s(k), and its
// norm is 1, which means that s(k)^2 - 4 = 12 u(k)^2. No step changes the ratio of those two sides, and any error but a
// change of sign does, for good. So a *safe* sequence that begins at s(j) keeps u(k) / u(j) too, and can be checked at
// any k.
#pragma once

#include "engine/engine.h"

struct Term {
  u64 k = 0;
  mpz_class value = 4;  // s(k), not shifted
};

class LlSequence {
 public:
  // `firstShift` is that of s(0).
  LlSequence(Engine& device, const Term& from, u64 firstShift, bool safe);

  void step();
  [[nodiscard]] Snapshot snapshot() const;
  [[nodiscard]] u64 res64() const;
  // Of a safe sequence. It takes the host's copy of the current term, so that the way off the device is checked too.
  [[nodiscard]] bool hasNormOne(const Term& now) const;
  void flip(u64 bit);

 private:
  [[nodiscard]] Reg squareLessFour(const mpz_class& s) const;

  Engine& engine;
  u64 p;
  u64 shift;
  Reg x;
  Reg u;  // empty unless safe
  u64 uShift = 0;
  Reg firstSquareLessFour;
};
