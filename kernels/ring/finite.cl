// What GF(M31^2) and GF(M61^2) share; the prime is 2^RING_BITS - 1.
//
// Roots of odd order lie in the prime field, so they cost a `scale`, and conjugation does not invert them.

typedef uint Weight;  // 2^(1/N) is a power of 2 here: a word is weighed by 2^-w and unweighed by 2^w

INLINE int conjugatePower(int n) { return 1; }
INLINE Elem quarter(Elem a) { return (Elem)(timesPowerOf2(a.x, RING_BITS - 2), timesPowerOf2(a.y, RING_BITS - 2)); }
INLINE Elem conjugateIf(Elem a, uint flag) { return (Elem)(a.x, flag ? negate(a.y) : a.y); }
INLINE Elem shiftRoot(Elem root, Elem by) { return twiddle(by, root); }
INLINE Elem twiddleSum(Elem a, Elem root) { return twiddle(loosen(a), root); }
INLINE Elem scaleRoot(Elem root, Scalar s) { return asRoot(twiddleSum((Elem)(s, 0), root)); }

INLINE Elem quarterTurn(Elem a) { return (Elem)(a.y, negate(a.x)); }
INLINE Elem oddTurn(Elem a, int k, int n) { return scale(a, UNIT_ROOT(k, n).x); }

// a, b <- a + b w, a - b w for w the given number of sixteenths of a turn, below 8. b w is a sum of two at most.
INLINE void turnAndAdd(Elem* a, Elem* b, int sixteenths, bool loose) {
  const int rest = sixteenths % 4;
  *b = rest == 0 ? shrink(*b) : rest == 2 ? eighthTurn(*b) : twiddleSum(*b, asRoot(UNIT_ROOT(rest, 16)));
  // Times -i, x + iy is y - ix. Its minus comes from swapping the results' imaginary parts.
  if (sixteenths >= 4) *b = b->yx;
  sumAndDifference(a, b, loose);
  if (sixteenths >= 4) {
    const Scalar sum = a->y;
    a->y = b->y;
    b->y = sum;
  }
}

// y[k] = base + sum of h[j + k] x[j], indices modulo 3, in three products: the h add up to zero.
INLINE void correlate3(Elem* y, const Elem* x, constant Scalar* h, Elem base) {
  Elem p = scale(sub(x[0], x[2]), h[0]), q = scale(sub(x[1], x[2]), h[1]), r = scale(sub(x[1], x[0]), h[2]);
  y[0] = add(base, add(p, q));
  y[1] = add(base, sub(r, p));
  y[2] = sub(base, add(q, r));
}

// These three are Winograd's ("On computing the discrete Fourier transform", 1978), in one, four and eight products.
INLINE void dft3(Elem* v) {
  const Elem a = v[0], b = v[1], c = v[2], t = oddTurn(sub(b, c), 1, 3);
  v[0] = add(a, add(b, c));
  v[1] = add(sub(a, c), t);
  v[2] = sub(sub(a, b), t);
}

// With cosines c1, c2 and sines s1, s2, FIFTHS holds (c1 - c2) / 2, s2, s1 - s2 and s1 + s2. The cosines' mean is -1/4.
INLINE void dft5(Elem* v) {
  const Elem outer = add(v[1], v[4]), inner = add(v[2], v[3]), a = sub(v[1], v[4]), b = sub(v[2], v[3]);
  const Elem total = add(outer, inner), mean = sub(v[0], quarter(total)), spread = scale(sub(outer, inner), FIFTHS[0]);
  const Elem shared = scale(add(a, b), FIFTHS[1]);
  const Elem even[2] = {add(mean, spread), sub(mean, spread)};
  const Elem odd[2] = {add(shared, scale(a, FIFTHS[2])), sub(shared, scale(b, FIFTHS[3]))};
  v[0] = add(v[0], total);
  EACH(k, 2) {
    v[1 + k] = add(even[k], odd[k]);
    v[4 - k] = sub(even[k], odd[k]);
  }
}

INLINE void dft7(Elem* v) {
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

INLINE void dftPrime(Elem* v, int n) {
  if (n == 3) dft3(v);
  if (n == 5) dft5(v);
  if (n == 7) dft7(v);
}

INLINE Weight joinWeights(Weight a, Weight b, uint2 phases) { return carriedSum(a, b, phases.x, phases.y, RING_BITS); }
