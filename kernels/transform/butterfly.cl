// Discrete Fourier transforms of up to MAX_RADIX values in registers. They take tight values and give sums, or `loose`
// values, for which the first input must be lifted.

INLINE void dft4(Elem* v, bool loose) {
  const Elem even = add(v[0], v[2]), odd = add(v[1], v[3]);
  const Elem turned = sub((Elem)(v[1].y, v[3].x), (Elem)(v[3].y, v[1].x));  // -i (v[1] - v[3])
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

INLINE void dft16(Elem* v, bool loose) {
  Elem halves[2][8];
  EACH(i, 16) halves[i % 2][i / 2] = v[i];
  EACH(i, 2) dft8(halves[i], false);
  EACH(i, 8) {
    halves[0][i] = settleSum(halves[0][i]);
    turnAndAdd(halves[0] + i, halves[1] + i, i, loose);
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
INLINE void dftPrimePower(Elem* v, int n, bool loose) {
  if (n == 2) sumAndDifference(v, v + 1, loose);
  if (HAS_FACTOR(4) && n == 4) dft4(v, loose);
  if (HAS_FACTOR(8) && n == 8) dft8(v, loose);
  if (HAS_FACTOR(16) && n == 16) dft16(v, loose);
  if (HAS_FACTOR(9) && n == 9) dft9(v);
  if (HAS_FACTOR(3) && n == 3) dftPrime(v, 3);
  if (HAS_FACTOR(5) && n == 5) dftPrime(v, 5);
  if (HAS_FACTOR(7) && n == 7) dftPrime(v, 7);
  if (HAS_FACTOR(11) && n == 11) dftPrime(v, 11);
  if (HAS_FACTOR(13) && n == 13) dftPrime(v, 13);
  EACH(i, n) v[i] = loose && n % 2 ? unlift(v[i]) : v[i];
}

// A radix is one prime power or two. Two need no roots between them (Good's prime-factor algorithm). The inverse,
// unscaled, is the same transform read backwards.
INLINE void dft(Elem* v, int radix, bool inverse, bool loose) {
  const int m = radix == 15 ? 3 : radix & -radix, n = radix / m;
  Elem grid[MAX_RADIX], part[MAX_RADIX];
  EACH(j, n) {
    EACH(i, m) part[i] = v[(n * i + m * j) % radix];
    if (m > 1) dftPrimePower(part, m, loose && n == 1);
    EACH(i, m) grid[n * i + j] = m > 1 && n > 1 ? settleSum(part[i]) : part[i];
  }
  if (n > 1) {
    EACH(i, m) dftPrimePower(grid + n * i, n, loose);
  }
  EACH(k, radix) v[inverse ? (radix - k) % radix : k] = grid[n * (k % m) + k % n];
}

INLINE void dftToLoose(Elem* v, int radix, bool inverse) {
  v[0] = lift(v[0]);
  dft(v, radix, inverse, true);
}

// Brings the centre leg to the front, or takes it back.
INLINE void rotateLegs(Elem* v, int radix, bool back) {
  Elem old[MAX_RADIX];
  EACH(i, radix) old[i] = v[i];
  EACH(i, radix) v[i] = old[(i + (back ? radix - CENTRE(radix) : CENTRE(radix))) % radix];
}

// One butterfly of a stage. Legs count from the centre, so their twiddles are the powers 1, 2, ..., -2, -1 of the
// block's root. The table has the positive powers, `step` entries apart, and their conjugates are the negative ones. A
// macro, since tables lie in all address spaces.
//
// The twiddles come before the forward transform and after the inverse one. So inverse stages take and give tight
// values. Forward ones take loose values, and give those too, or else sums where no twiddles follow.
#define BUTTERFLY(v, radix, way, table, step)                                           \
  do {                                                                                  \
    if ((way) == INVERSE) dftToLoose(v, radix, true);                                   \
    if ((way) != INVERSE) rotateLegs(v, radix, false);                                  \
    v[0] = (way) == TO_LOOSE ? settleLifted(v[0]) : settle(v[0]);                       \
    EACH(leg, radix) {                                                                  \
      if (leg == 0) continue;                                                           \
      const bool negative = leg > POWERS(radix), back = negative != ((way) == INVERSE); \
      const Elem root = (table)[((negative ? radix - leg : leg) - 1) * (step)];         \
      v[leg] = back ? twiddleConjugate(v[leg], root) : twiddle(v[leg], root);           \
    }                                                                                   \
    if ((way) == INVERSE) rotateLegs(v, radix, true);                                   \
    if ((way) != INVERSE) dft(v, radix, false, (way) == TO_LOOSE);                      \
  } while (0)
