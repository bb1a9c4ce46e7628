#include "engine/known_answer.h"

#include "base/bigint.h"

namespace gpuowl::inline engine {

// Squaring a residue with GMP would take seconds. But numbers of under half the exponent's bits multiply without
// reduction, so their products can be checked modulo a small prime; and rotating them first makes the transform wrap.
bool passesKnownAnswer(Engine& engine) {
  const u64 p = engine.exponent(), shift = p / 3;
  const mpz_class prime = mersenne(61) - 30;
  gmp_randclass random(gmp_randinit_lc_2exp_size, 64);
  const mpz_class a = random.get_z_bits(p / 2 - 4), b = random.get_z_bits(p / 2 - 4);

  Reg x = engine.load(a << shift), y = engine.load(b << shift), sum = engine.load(0);
  {
    const Prepared timesA = engine.prepare(x), timesB = engine.prepare(y);
    for (const Step step : {Step{}, Step{3}, Step{2, -2, shift}}) {  // each may have a kernel of its own
      Reg term = engine.load(0);
      engine.copy(term, x);
      engine.square(term, 1, step);
      engine.add(sum, term);
    }
    engine.mul(x, timesB);
    engine.add(sum, x);
    engine.mulDifference(y, timesA, timesB);
    engine.sub(sum, y);
  }
  // a^2 + 3a^2 + 2a^2 - 2 + ab - b(a - b)
  const mpz_class value = engine.read(sum), smallA = a % prime, smallB = b % prime;
  const mpz_class expected = (6 * smallA * smallA + smallB * smallB + prime - 2) % prime;
  return reduce(value << (p - 2 * shift), p) % prime == expected && engine.takeHealth().trusted();
}

}  // namespace gpuowl::inline engine
