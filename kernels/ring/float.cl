// The complex numbers over REAL, which is double or float. Roots are powers of e^(-2 pi i / n).

typedef REAL Scalar;
typedef REAL2 Elem;
typedef Elem Weight;  // a word's weight, and its inverse with the transform's scale

INLINE int conjugatePower(int n) { return n - 1; }
INLINE Elem quarter(Elem a) { return a * (Scalar)0.25f; }
INLINE Elem add(Elem a, Elem b) { return a + b; }
INLINE Elem sub(Elem a, Elem b) { return a - b; }
INLINE void sumAndDifference(Elem* a, Elem* b, bool loose) {
  const Elem first = *a;
  *a = first + *b;
  *b = first - *b;
}
INLINE Elem settle(Elem a) { return a; }
INLINE Elem settleSum(Elem a) { return a; }
INLINE Elem lift(Elem a) { return a; }
INLINE Elem settleLifted(Elem a) { return a; }
INLINE Elem unlift(Elem a) { return a; }
INLINE Elem scale(Elem a, Scalar s) { return a * s; }
INLINE Elem scaleAdd(Elem a, Scalar s, Elem b) { return (Elem)(fma(a.x, s, b.x), fma(a.y, s, b.y)); }
INLINE Elem mul(Elem a, Elem b) { return (Elem)(fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x)); }
INLINE Elem asRoot(Elem w) { return w; }
INLINE Elem scaleRoot(Elem root, Scalar s) { return root * s; }
INLINE Elem twiddle(Elem a, Elem root) { return mul(a, root); }
INLINE Elem twiddleSum(Elem a, Elem root) { return mul(a, root); }
INLINE Elem twiddleConjugate(Elem a, Elem root) { return mul(a, (Elem)(root.x, -root.y)); }
INLINE Elem sqr(Elem a) { return (Elem)(fma(a.x, a.x, -a.y * a.y), (a.x + a.x) * a.y); }
INLINE Elem sqrMinus(Elem a, Elem t) { return (Elem)(fma(a.x, a.x, fma(-a.y, a.y, -t.x)), fma(a.x + a.x, a.y, -t.y)); }

// Works on the sign bit, which spares the floating-point unit.
#if RING_BYTES == 16
INLINE Elem conjugateIf(Elem a, uint flag) { return (Elem)(a.x, as_double(as_ulong(a.y) ^ (ulong)flag << 63)); }
#else
INLINE Elem conjugateIf(Elem a, uint flag) { return (Elem)(a.x, as_float(as_uint(a.y) ^ flag << 31)); }
#endif
INLINE Elem conjugateLooseIf(Elem a, uint flag) { return conjugateIf(a, flag); }

// w (1 + d) = w + w d. The second root is near 1 and comes as d, so it adds almost no error.
INLINE Elem shiftRoot(Elem w, Elem d) {
  return (Elem)(w.x + fma(w.x, d.x, -w.y * d.y), w.y + fma(w.x, d.y, w.y * d.x));
}

INLINE Elem quarterTurn(Elem a) { return (Elem)(a.y, -a.x); }
INLINE Elem eighthTurn(Elem a) { return (a + quarterTurn(a)) * UNIT_ROOT(1, 8).x; }
INLINE Elem oddTurn(Elem a, int k, int n) { return mul(a, UNIT_ROOT(k, n)); }

// a, b <- a + b w, a - b w for w the given number of sixteenths of a turn, below 8. With w = cos (1 - i tan), the
// factor cos folds into the additions.
INLINE void turnAndAdd(Elem* a, Elem* b, int sixteenths, bool loose) {
  const Scalar cosine = UNIT_ROOT(1, sixteenths % 2 ? 16 : 8).x, tangent = -UNIT_ROOT(1, 16).y / UNIT_ROOT(1, 16).x;
  Elem x = sixteenths < 4 ? *b : quarterTurn(*b), y = quarterTurn(x), sum = *a;
  if (sixteenths % 4 == 0) {
    *a = sum + x;
    *b = sum - x;
  } else {
    Elem t = sixteenths % 4 == 1 ? scaleAdd(y, tangent, x) : sixteenths % 4 == 2 ? x + y : scaleAdd(x, tangent, y);
    *a = scaleAdd(t, cosine, sum);
    *b = scaleAdd(t, -cosine, sum);
  }
}

// An odd prime length, from the sums and differences of opposite values. Each output's largest sine, that of the root
// nearest a quarter turn, is factored out and folded into the last additions.
INLINE void dftPrime(Elem* v, int n) {
  const int steepest = (n + 1) / 4;
  const Scalar sine = -UNIT_ROOT(steepest, n).y;
  Elem first = v[0], sums[6], differences[6];
  EACH(j, n / 2) {
    sums[j] = v[j + 1] + v[n - 1 - j];
    differences[j] = quarterTurn(v[j + 1] - v[n - 1 - j]);
    v[0] += sums[j];
  }
  EACH(k, n / 2) {
    Elem even = first, odd;
    EACH(j, n / 2) {
      even = scaleAdd(sums[j], UNIT_ROOT((j + 1) * (k + 1), n).x, even);
      if ((j + 1) * (k + 1) % n == steepest) odd = differences[j];
      if ((j + 1) * (k + 1) % n == n - steepest) odd = -differences[j];
    }
    EACH(j, n / 2) {
      int angle = (j + 1) * (k + 1) % n;
      if (angle != steepest && angle != n - steepest) {
        odd = scaleAdd(differences[j], -UNIT_ROOT(angle, n).y / sine, odd);
      }
    }
    v[k + 1] = scaleAdd(odd, sine, even);
    v[n - 1 - k] = scaleAdd(odd, -sine, even);
  }
}

#if RING_BYTES == 16
// Both parts of a lie in [1, 2) and those of b in [1/2, 1]. So a b lies in [1/2, 2), and must be doubled exactly when
// it is under 1, which setting the lowest bit of its exponent does. The host's tables keep every product 2^-40 away
// from 1, a margin that a float does not have.
INLINE Weight joinWeights(Weight a, Weight b, uint2 phases) { return as_double2(as_ulong2(a * b) | 1ul << 52); }
#else
// Where the sum of the phases wraps, the weight is halved and its inverse doubled.
INLINE Weight joinWeights(Weight a, Weight b, uint2 phases) {
  const bool wraps = carryOf(phases.x, phases.y);
  return wraps ? a * b * (Weight)(0.5f, 2) : a * b;
}
#endif

#ifdef WORD_BITS
// Home cards convert 64-bit integers as slowly as they do FP64, and a float needs only a word's top bits.
INLINE Scalar weigh(Word word, Weight w) {
  const int dropped = WORD_BITS > 27 ? WORD_BITS - 27 : 0;
  if (RING_BYTES == 16 || WORD_BITS < 28) return (Scalar)word * w.x;
  return (Scalar)(int)(word >> dropped) * (Scalar)(1 << dropped) * w.x;
}
#endif
INLINE Scalar unweigh(Scalar x, Weight w) { return x * w.y; }

// The integer nearest to x * y. Adding 1.5 times the first power of 2 without fraction bits leaves it in the low bits.
INLINE long roundProduct(Scalar x, Scalar y, Scalar* roundOff) {
  const Scalar rounder = RING_BYTES == 16 ? 0x1.8p52f : 0x1.8p23f;
  Scalar rounded = fma(x, y, rounder);
  *roundOff = fma(x, y, rounder - rounded);
#if RING_BYTES == 16
  return as_long(rounded) - as_long(rounder);
#else
  return as_int(rounded) - as_int(rounder);
#endif
}
