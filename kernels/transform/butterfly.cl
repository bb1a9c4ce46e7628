// Discrete Fourier transforms of up to MAX_RADIX values in registers: tight values in, loose ones out. Those that serve
// as parts of others give sums unless they may be `loose`.

INLINE void dft4(Elem* v, bool loose) {
  const Elem even = add(v[0], v[2]), odd = add(v[1], v[3]), turned = quarterTurn(sub(v[1], v[3]));
  v[1] = sub(v[0], v[2]);
  v[0] = even;
  v[2] = odd;
  v[3] = turned;
  EACH(i, 2) sumAndDifference(v + i, v + i + 2, loose);
}

INLINE void dft8(Elem* v, bool loose) {
  Elem halves[2][4];
  EACH(i, 8) halves[i % 2][i / 2] = v[i];
  EACH(i, 2) dft4(halves[i], false);
  EACH(i, 4) turnAndAdd(halves[0] + i, halves[1] + i, 2 * i, loose);
  EACH(i, 8) v[i] = halves[i / 4][i % 4];
}

INLINE void dft16(Elem* v) {
  Elem halves[2][8];
  EACH(i, 16) halves[i % 2][i / 2] = v[i];
  EACH(i, 2) dft8(halves[i], false);
  EACH(i, 8) {
    halves[0][i] = settleSum(halves[0][i]);
    turnAndAdd(halves[0] + i, halves[1] + i, i, true);
  }
  EACH(i, 16) v[i] = halves[i / 8][i % 8];
}

INLINE void dft9(Elem* v) {
  Elem thirds[3][3];
  EACH(j, 3) {
    Elem t[3] = {v[j], v[j + 3], v[j + 6]};
    dftPrime(t, 3);
    EACH(k, 3) thirds[k][j] = j * k ? oddTurn(t[k], j * k, 9) : settleSum(t[k]);
  }
  EACH(k, 3) {
    dftPrime(thirds[k], 3);
    EACH(j, 3) v[k + 3 * j] = thirds[k][j];
  }
}

// The tests on the plan's radices spare the compiler from inlining transforms only to throw them away.
#define HAS_FACTOR(n) (RADIX_FACTORS >> (n)&1)
INLINE void dftPrimePower(Elem* v, int n) {
  if (n == 2) sumAndDifference(v, v + 1, true);
  if (HAS_FACTOR(4) && n == 4) dft4(v, true);
  if (HAS_FACTOR(8) && n == 8) dft8(v, true);
  if (HAS_FACTOR(16) && n == 16) dft16(v);
  if (HAS_FACTOR(9) && n == 9) dft9(v);
  if (HAS_FACTOR(3) && n == 3) dftPrime(v, 3);
  if (HAS_FACTOR(5) && n == 5) dftPrime(v, 5);
  if (HAS_FACTOR(7) && n == 7) dftPrime(v, 7);
  if (HAS_FACTOR(11) && n == 11) dftPrime(v, 11);
  if (HAS_FACTOR(13) && n == 13) dftPrime(v, 13);
}

// A radix is one prime power or two. Two need no roots between them (Good's prime-factor algorithm). The inverse,
// unscaled, is the same transform read backwards.
INLINE void dft(Elem* v, int radix, bool inverse) {
  const int m = radix == 15 ? 3 : radix & -radix, n = radix / m;
  Elem grid[MAX_RADIX], part[MAX_RADIX];
  EACH(j, n) {
    EACH(i, m) part[i] = v[(n * i + m * j) % radix];
    dftPrimePower(part, m);
    EACH(i, m) grid[n * i + j] = m > 1 && n > 1 ? settle(part[i]) : part[i];
  }
  EACH(i, m) dftPrimePower(grid + n * i, n);
  EACH(k, radix) v[inverse ? (radix - k) % radix : k] = grid[n * (k % m) + k % n];
}

// Brings the centre leg to the front, or takes it back.
INLINE void rotateLegs(Elem* v, int radix, bool back) {
  Elem old[MAX_RADIX];
  EACH(i, radix) old[i] = v[i];
  EACH(i, radix) v[i] = old[(i + (back ? radix - CENTRE(radix) : CENTRE(radix))) % radix];
}

// One butterfly of a stage. Legs count from the centre, so their twiddles are the powers 1, 2, ..., -2, -1 of the
// block's root. The table has the positive powers, `step` entries apart. An entry is the root alone where its inverse
// is its conjugate, and otherwise two `copies`: the root and its inverse. A macro, since tables lie in all address
// spaces.
//
// The twiddles come before the forward transform and after the inverse one, so forward stages take and give loose
// values, and inverse stages tight ones.
#define BUTTERFLY(v, radix, inverse, table, step, copies)                                      \
  do {                                                                                         \
    if (inverse) dft(v, radix, true);                                                          \
    if (!(inverse)) rotateLegs(v, radix, false);                                               \
    v[0] = settle(v[0]);                                                                       \
    EACH(leg, radix) {                                                                         \
      if (leg == 0) continue;                                                                  \
      const bool negative = leg > POWERS(radix), back = negative != (inverse);                 \
      const int entry = ((negative ? radix - leg : leg) - 1) * (step);                         \
      const Elem root = (table)[(copies)*entry + ((copies) == 2 && back)];                     \
      v[leg] = (copies) == 1 && back ? twiddleConjugate(v[leg], root) : twiddle(v[leg], root); \
    }                                                                                          \
    if (inverse) rotateLegs(v, radix, true);                                                   \
    if (!(inverse)) dft(v, radix, false);                                                      \
  } while (0)
