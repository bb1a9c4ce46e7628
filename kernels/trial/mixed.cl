// Powers of 2 modulo q < 2^80 by Barrett's reduction, in doubles and integers together: 12 FP64 operations and 5
// integer products a step.
//
// The doubles find the quotient t of x^2 by q, and x^2 - tq to within 2^63. The integers find x^2 - tq modulo 2^64. So
// neither needs to recover what it drops, and together they give the residue exactly.
//
// With x = a + b, q = q1 + q0 and t = t1 - t0, where a and t1 are multiples of 2^32, q1 is one of 2^29, and |x| < 1.2
// q:
//
//   value                           in units of 2^32 q      rounding at 2^80
//   upper = fl(a^2) - t1 q1         -2 +- 0.8               none; t1 is taken 2 units too large, so that t0 > 0
//   cross = (a^2 - fl(a^2)) + 2ab + b^2 - t1 q0             2^58 + 2^59 + 2^59
//   rest  = upper + cross           -2 +- 1.9               2^60
//   near  = rest + t0 fl(q)         under q / 2             2^60
//
// That is under 2^62, so `near` may be doubled. Up to 2^79 it is half as much, which leaves room to drop b^2 <= 2^62,
// provided that q dwarfs it.

#include "trial/doubles.cl"

#define DROPS_B_SQUARED (HIGH_BITS <= 79 && LOW_BITS >= LEAST_QUICK_BITS)
#define SPLIT 29

// A value is held times its scale. b has twice that of a, which gives 2ab free, and squares have that of a^2. The bits
// of t0 are those of an integer, and so are the bits of t1 / 2^32.
#define A_SCALE 0x1p-201
#define B_SCALE 0x1p-200
#define Q_SCALE 0x1p704  // t1 q has the scale of a square

typedef struct {
  Pair first;
  double step;
  ulong firstBits, stepBits;  // modulo 2^64
} Origin;

typedef struct {
  Pair q;
  double reciprocal;
  double qForT0, reciprocalForT0;
  uint2 bits;  // q mod 2^64
} Modulus;

typedef struct {
  double a, b;
  uint2 bits;  // x + 2^31 mod 2^64, whose low word is b + 2^31 and whose high word is a / 2^32
  uint zero;   // for hidden()
} Residue;

INLINE Origin originOf(Wide first, ulong step) {
  const Pair cut = pairOf(first, SPLIT);
  return (Origin){{cut.high * Q_SCALE, cut.low * Q_SCALE}, step * Q_SCALE, first.low, step};
}

INLINE Modulus modulusOf(Origin origin, uint i) {
  const Pair q = termOf(origin.first, origin.step, i, (1 << SPLIT) * Q_SCALE);
  const double whole = q.high + q.low, reciprocal = reciprocalOf(whole);
  const ulong bits = origin.firstBits + i * origin.stepBits;
  return (Modulus){q, reciprocal, whole * 0x1p-32, reciprocal * -0x1p32, as_uint2(bits)};
}

INLINE Residue startOf(Ladder ladder) {
  const ulong bits = ladder.leading < 64 ? 1UL << ladder.leading : 0;
  return (Residue){twoTo(ladder.leading) * A_SCALE, 0, as_uint2(bits + 0x80000000), ladder.steps / 32};
}

// Hides a constant from ptxas, which in a loop would build it anew for each step.
INLINE double hidden(double x, uint zero) { return STEPS ? x : as_double(as_uint2(x) ^ (uint2)(zero, zero)); }

// a b + c mod 2^32
INLINE uint addLowProduct(uint a, uint b, uint c) {
#if PTX
  // NVIDIA's compiler would sum the products apart, at an addition more.
  __asm__("mad.lo.u32 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
  return c;
#else
  return a * b + c;
#endif
}

INLINE Residue squareStep(Residue x, Modulus modulus, uint doubled) {
  const double a = x.a, b = x.b, aa = a * a;
  const double t1 = fma(aa, modulus.reciprocal, hidden(2 * 0x1p-1074, x.zero));
  const double upper = fma(-t1, modulus.q.high, aa);
  const double cross = fma(-t1, modulus.q.low, fma(DROPS_B_SQUARED ? a : fma(b, 0.25, a), b, fma(a, a, -aa)));
  const double rest = upper + cross;
  const double t0 = rest * modulus.reciprocalForT0;
  const double near = fma(t0, modulus.qForT0, rest);

  // With x + 2^31 = u + 2^32 v:  x^2 = u^2 + 2^32 u (2v - 1) + 2^62  (mod 2^64)
  const uint u = x.bits.x, v = x.bits.y;
  const uint2 q = modulus.bits, minusT = {as_uint2(t0).x, as_uint2(t0).y - as_uint2(t1).x};
  uint2 bits = as_uint2(addWideProduct(u, u, as_ulong((uint2)(0x80000000U >> doubled, (1U << 30) + x.zero))));
  bits.y = addLowProduct(u, 2 * v - 1, bits.y);
  bits = as_uint2(addWideProduct(minusT.x, q.x, as_ulong(bits)));
  bits.y = addLowProduct(minusT.y, q.x, addLowProduct(minusT.x, q.y, bits.y));
  bits = as_uint2(as_ulong(bits) << doubled);

  // The low word of `fixed` counts units of 2^32, as bits.y does. It is made too large by 2^63, and by 2^62 for the b^2
  // that it may lack. So taking bits.y from it leaves the right high word.
  const double rounder = rounderTo(0x1p32 * A_SCALE), surplus = (DROPS_B_SQUARED ? 0x1.8p63 : 0x1p63) * A_SCALE;
  const double fixed = fma(near, twoTo(201 + doubled), hidden(rounder + surplus, x.zero));
  const uint top = (as_ulong(fixed) - bits.y) >> 32;
  return (Residue){
      as_double((uint2)(bits.y, top)) - rounder,
      as_double((uint2)(bits.x, as_uint2(0x1p52 * B_SCALE).y)) - hidden((0x1p52 + 0x1p31) * B_SCALE, x.zero), bits,
      x.zero};
}

// The low 31 bits of 2^(p + 1) mod q - 2.
INLINE uint lastStep(Residue x, Modulus modulus) { return squareStep(x, modulus, 0).bits.x - 2; }
