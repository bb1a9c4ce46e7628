// Powers of 2 modulo q < 2^89 by Barrett's reduction, in doubles alone: 24 operations a step.
//
// With B = 2^SPLIT, a residue is x = a + b and the modulus q = q1 + q0, where a and q1 are multiples of B. A step takes
// the quotient t1 + t0 from x^2 in two parts, with t1 a multiple of B:
//   upper  = a^2 - t1 q1                          a multiple of B^2, from 11 qB to 13 qB
//   middle = upper + 2ab - t1 q0 - t0 q1          a multiple of B, about q
//   x^2 mod q = middle + b^2 - t0 q0              within 0.6 q of zero
// Nothing is lost to rounding. A fused multiply-add is exact when its result fits 53 bits, and what one has rounded
// away from c + uv is uv - (sum - c), which another recovers, provided that sum - c is exact. For that, c must dwarf
// uv. So t1 is taken 12 B too small: |2ab| < 4.8 qB and |t1 q0| < 1.5 qB, even after x is doubled.

#include "trial/doubles.cl"

// `upper` and t1 fit 53 bits. The host keeps q above 2^(2 SPLIT + 6), where b^2 is too small to matter to t0.
#define SPLIT BARRETT_SPLIT(HIGH_BITS)
#define B ((double)(1UL << SPLIT))

// A value is held times its scale. b has twice that of a, which gives 2ab free, and squares have that of a^2.
#define A_SCALE 0x1p-201
#define B_SCALE 0x1p-200
#define Q_SCALE 0x1p672  // t0 q has the scale of a square

typedef Pair Residue;

typedef struct {
  Pair first;
  double step;
} Origin;

typedef struct {
  Pair q, qForT1;
  double reciprocal, reciprocalForT1;
  double q0AsA, q0AsB;  // t0 q0 then has the scale of a, or of b
} Modulus;

INLINE Origin originOf(Wide first, ulong step) {
  const Pair cut = pairOf(first, SPLIT);
  return (Origin){{cut.high * Q_SCALE, cut.low * Q_SCALE}, step * Q_SCALE};
}

INLINE Modulus modulusOf(Origin origin, uint i) {
  const Pair q = termOf(origin.first, origin.step, i, B * Q_SCALE);
  const double reciprocal = reciprocalOf(q.high + q.low);
  return (Modulus){
      q, {q.high * B, q.low * B}, reciprocal, reciprocal * twoTo(-SPLIT), q.low * 0x1p201, q.low * 0x1p202};
}

INLINE Residue startOf(Ladder ladder) { return (Residue){twoTo(ladder.leading) * A_SCALE, 0}; }

// x 2^n, by an integer addition, which leaves the FP64 units free. It turns 0 into 2^-1022, which changes no sum here.
INLINE double scaled(double x, uint n) { return as_double(as_uint2(x) + (uint2)(0, n << 20)); }

INLINE Residue squareStep(Residue x, Modulus modulus, uint doubled) {
  const double a = x.high, b = x.low, aa = a * a;
  const double t1 = fma(aa, modulus.reciprocalForT1, -12 * 0x1p-1074);
  const double upper = fma(-t1, modulus.qForT1.high, aa) + fma(a, a, -aa);

  const Rounded cross = addProduct(a, b, upper);
  const Rounded rest = addProduct(-t1, modulus.qForT1.low, cross.sum);
  const double t0 = rest.sum * modulus.reciprocal;
  const double middle = fma(-t0, modulus.q.high, rest.sum) + (cross.error + rest.error);

  // A rounder cuts both products at B. One has it added and the other subtracted, so it is gone from their sum.
  const Rounded bb = addProduct(b, b, fma(middle, 4, rounderTo(B * B_SCALE * B_SCALE)));
  const double tqHigh = fma(-t0, modulus.q0AsA, -rounderTo(B * A_SCALE));
  const double tqLow = fma(-t0, modulus.q0AsB, fma(tqHigh, -2, -rounderTo(B * B_SCALE)));
  return (Residue){scaled(fma(bb.sum, 0x1p199, tqHigh), doubled), scaled(fma(bb.error, 0x1p200, tqLow), doubled)};
}

// The low 26 bits of 2^(p + 1) mod q - 2. They are all in b, so this need not find a.
INLINE uint lastStep(Residue x, Modulus modulus) {
  return as_ulong(fma(squareStep(x, modulus, 0).low, 0x1p200, rounderTo(1) - 2));
}
