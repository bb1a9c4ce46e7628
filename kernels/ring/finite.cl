// What GF(M31^2) and GF(M61^2) share; the prime is 2^RING_BITS - 1.
//
// Roots of order 3, 7 and 9 lie in the prime field, so they cost a `scale`, and conjugation does not invert them.

typedef uint2 Weight;  // 2^(1/N) is a power of 2 here: the shifts that weigh and unweigh a word

INLINE uint conjugatePower() { return ((1ul << RING_BITS) - 1) % COLUMN_LENGTH; }
INLINE Elem quarter(Elem a) { return (Elem)(timesPowerOf2(a.x, RING_BITS - 2), timesPowerOf2(a.y, RING_BITS - 2)); }
INLINE Elem conjugateIf(Elem a, uint flag) { return (Elem)(a.x, flag ? negate(a.y) : a.y); }
INLINE Elem shiftRoot(Elem root, Elem by) { return twiddle(by, root); }
INLINE Elem scaleRoot(Elem root, Scalar s) { return asRoot(twiddle((Elem)(s, 0), root)); }

INLINE Elem quarterTurn(Elem a) { return (Elem)(a.y, negate(a.x)); }
INLINE Elem oddTurn(Elem a, int k, int n) { return scale(a, UNIT_ROOT(k, n).x); }

// a, b <- a + b w, a - b w for w the given number of sixteenths of a turn, below 8. b w is a sum of two at most.
INLINE void turnAndAdd(Elem* a, Elem* b, int sixteenths, bool loose) {
  const int rest = sixteenths % 4;
  *b = rest == 0 ? settleSum(*b) : rest == 2 ? eighthTurn(*b) : twiddle(*b, asRoot(UNIT_ROOT(rest, 16)));
  if (sixteenths >= 4) *b = quarterTurn(*b);
  sumAndDifference(a, b, loose);
}

// y[k] = base + sum of h[j + k] x[j], indices modulo 3, in three products: the h add up to zero.
INLINE void correlate3(Elem* y, const Elem* x, constant Scalar* h, Elem base) {
  Elem p = scale(sub(x[0], x[2]), h[0]), q = scale(sub(x[1], x[2]), h[1]), r = scale(sub(x[1], x[0]), h[2]);
  y[0] = add(base, add(p, q));
  y[1] = add(base, sub(r, p));
  y[2] = sub(base, add(q, r));
}

// Length 3 in one product, and length 7 in eight (Winograd, "On computing the discrete Fourier transform", 1978).
INLINE void dftPrime(Elem* v, int n) {
  if (n == 3) {
    Elem a = v[0], b = v[1], c = v[2], t = oddTurn(sub(b, c), 1, 3);
    v[0] = add(a, add(b, c));
    v[1] = add(sub(a, c), t);
    v[2] = sub(sub(a, b), t);
    return;
  }
  // The inputs and outputs 1, 2, 4 and their opposites. SEVENTHS holds the mean of the three cosines and what is left
  // of each, then the same for the sines.
  Elem sums[3], differences[3], even[3], odd[3];
  EACH(j, 3) {
    sums[j] = add(v[1 << j], v[7 - (1 << j)]);
    differences[j] = sub(v[1 << j], v[7 - (1 << j)]);
  }
  Elem total = settleSum(add(sums[0], add(sums[1], sums[2])));
  correlate3(even, sums, SEVENTHS + 1, settleSum(add(v[0], scale(total, SEVENTHS[0]))));
  correlate3(odd, differences, SEVENTHS + 5,
             scale(add(differences[0], add(differences[1], differences[2])), SEVENTHS[4]));
  v[0] = add(v[0], total);
  EACH(k, 3) {
    v[1 << k] = add(even[k], odd[k]);
    v[7 - (1 << k)] = sub(even[k], odd[k]);
  }
}

// The weighing shift of b is at least 1, which keeps both sums in [0, 2 RING_BITS).
INLINE Weight joinWeights(Weight a, Weight b, uint wraps) {
  Weight sum = (Weight)(a.x + b.x - wraps, a.y + b.y + wraps);
  return (Weight)(minOfSum(sum.x, -RING_BITS), minOfSum(sum.y, -RING_BITS));
}
INLINE Scalar weigh(Word word, Weight w) { return fromWord(word, w.x); }
