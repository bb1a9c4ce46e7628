#include "mersenne/ll_sequence.h"

#include "base/bigint.h"
#include "mersenne/arithmetic.h"

namespace {

mpz_class unshifted(const mpz_class& value, u64 shift, u64 exponent) {
  return reduce(value << (exponent - shift), exponent);
}

}  // namespace

LlSequence::LlSequence(Engine& device, const Term& from, u64 firstShift, bool safe)
    : engine(device),
      p(device.exponent()),
      shift(low64(powerMod(2, from.k, toBig(p)) * toBig(firstShift) % toBig(p))),
      x(engine.load(from.value << shift)) {
  if (!safe) { return; }
  u = constant(engine, 1);
  firstSquareLessFour = squareLessFour(from.value);
}

void LlSequence::step() {
  const Step step{.addend = -2, .shift = shift};
  if (u.storage) {
    engine.mul(u, engine.prepareAndSquare(x, step));
    uShift = (uShift + shift) % p;
  } else {
    engine.square(x, 1, step);
  }
  shift = step.next(p).shift;
}

Snapshot LlSequence::snapshot() const {
  return [shifted = engine.snapshot(x), by = shift, exponent = p] { return unshifted(shifted(), by, exponent); };
}

u64 LlSequence::res64() const {
  if (shift == 0) { return engine.res64(x); }
  Reg plain = smallBasePower(engine, 2, toBig(p - shift));
  multiply(engine, plain, x);
  return engine.res64(plain);
}

bool LlSequence::hasNormOne(const Term& now) const {
  Reg right = duplicate(engine, u);
  engine.square(right, 1);
  multiply(engine, right, firstSquareLessFour);
  const mpz_class left = engine.read(squareLessFour(now.value));
  // Only a prime's sequence makes both sides zero, after the test's end; so does a wiped buffer.
  return (left != 0 || now.k > p - 2) && left == unshifted(engine.read(right), 2 * uShift % p, p);
}

void LlSequence::flip(u64 bit) { flipBit(engine, x, (bit + shift) % p); }

Reg LlSequence::squareLessFour(const mpz_class& s) const {
  Reg value = engine.load(s);
  engine.square(value, 1, {.addend = -2});
  engine.sub(value, constant(engine, 2));
  return value;
}
