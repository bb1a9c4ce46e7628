// Discrete Fourier transforms of up to MAX_RADIX values in registers: tight values in, loose ones out (see m61.cl).

INLINE void dft4(Elem* v) {
  Elem s = add(v[0], v[2]), t = sub(v[0], v[2]), u = add(v[1], v[3]), w = quarterTurn(sub(v[1], v[3]));
  v[0] = add(s, u), v[1] = add(t, w), v[2] = sub(s, u), v[3] = sub(t, w);
}

INLINE void dft8(Elem* v) {
  Elem even[4], odd[4];
  EACH(i, 4) even[i] = v[2 * i], odd[i] = v[2 * i + 1];
  dft4(even), dft4(odd);
  EACH(i, 4) turnAndAdd(even + i, odd + i, 2 * i), v[i] = even[i], v[i + 4] = odd[i];
}

INLINE void dft16(Elem* v) {
  Elem even[8], odd[8];
  EACH(i, 8) even[i] = v[2 * i], odd[i] = v[2 * i + 1];
  dft8(even), dft8(odd);
  EACH(i, 8) even[i] = settle(even[i]), turnAndAdd(even + i, odd + i, i), v[i] = even[i], v[i + 8] = odd[i];
}

INLINE void dft9(Elem* v) {
  Elem thirds[3][3];
  EACH(j, 3) {
    Elem t[3] = {v[j], v[j + 3], v[j + 6]};
    dftPrime(t, 3);
    EACH(k, 3) thirds[k][j] = j * k ? oddTurn(t[k], j * k, 9) : settle(t[k]);
  }
  EACH(k, 3) {
    dftPrime(thirds[k], 3);
    EACH(j, 3) v[k + 3 * j] = thirds[k][j];
  }
}

// The tests on the plan's radices spare the compiler from inlining transforms only to throw them away.
#define HAS_FACTOR(n) (RADIX_FACTORS >> (n) & 1)
INLINE void dftPrimePower(Elem* v, int n) {
  if (n == 2) {
    Elem a = v[0];
    v[0] = add(a, v[1]), v[1] = sub(a, v[1]);
  }
  if (HAS_FACTOR(4) && n == 4) dft4(v);
  if (HAS_FACTOR(8) && n == 8) dft8(v);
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

// One butterfly of a stage. Legs count from the centre, so they take the powers 1, 2, ..., -2, -1 of the block's root.
// The table has the positive ones, `step` entries apart. A finite ring keeps each root's inverse after it.
//
// The roots come before the forward transform and after the inverse one, so forward stages take and give loose values,
// and inverse stages tight ones.
#define BUTTERFLY(v, radix, inverse, table, step)                                                      \
  do {                                                                                                 \
    if (inverse) dft(v, radix, true);                                                                  \
    if (!(inverse)) rotateLegs(v, radix, false);                                                       \
    v[0] = settle(v[0]);                                                                               \
    EACH(leg, radix) if (leg) {                                                                        \
      const bool negative = leg > POWERS(radix), back = negative != (inverse);                         \
      const int entry = ((negative ? radix - leg : leg) - 1) * (step);                                 \
      v[leg] = twiddle(v[leg], orient((table)[ROOT_COPIES * entry + (ROOT_COPIES - 1) * back], back)); \
    }                                                                                                  \
    if (inverse) rotateLegs(v, radix, true);                                                           \
    if (!(inverse)) dft(v, radix, false);                                                              \
  } while (0)
