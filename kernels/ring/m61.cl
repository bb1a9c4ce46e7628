// GF(M61^2): pairs x + iy of signed integers, reduced lazily.
//
// Sizes are counted in units of 2^60. A *tight* value has about 1 unit at most, a *loose* one under 7. Adding and
// subtracting reduce nothing; `settle` and every product take loose values and give tight ones.

#define M61 0x1fffffffffffffffl

typedef long Scalar;
typedef long2 Elem;

// Takes away the nearest multiple of 2^61, which is 1 in this field.
INLINE long m61_fold(long x) {
  int high = highHalf(x), rounded = high + (1 << 28);
  return addWide((int2)((int)x, signedLow(high, 29)), (int2)(rounded >> 29, rounded >> 31));
}

// A loose value as x + 2^30 y, and a tight one as x + 2^31 y. The product of the two high limbs wraps to the bottom.
INLINE int2 m61_looseLimbs(long x) { return (int2)(((int)x & 0x3fffffff) + (highHalf(x) >> 29), x >> 30 & 0x7fffffff); }
INLINE int2 m61_tightLimbs(long x) { return (int2)((int)x & 0x7fffffff, (int)(x >> 31)); }

// The sum of one or two products a[i] b[i].
INLINE long m61_dot(int terms, int2 a0, int2 b0, int2 a1, int2 b1) {
  // This weighs 2^30. Its products come to between -2 and 10 units, so it starts 4 units down, which 2 makes up for.
  long middle = mulWide(a0.x, 2 * b0.y, mulWide(a0.y, b0.x, 2 - (1l << 62) - 3 * (1l << 31)));
  if (terms == 2) middle = mulWide(a1.x, 2 * b1.y, mulWide(a1.y, b1.x, middle));
  // The sum is between -4 and 6 units. From 9 units up it folds as an unsigned number, which is cheaper. The start of
  // `middle` takes back the 4 that 8 of those units stand for, and adds the 1 that setting its sign bit takes away.
  long sum = as_long(as_uint2(middle >> 31) + (uint2)(0, 9u << 28));
  sum = mulWide(a0.x, b0.x, mulWide(a0.y, b0.y, mulWide((int)middle | INT_MIN, 1 << 30, sum)));
  if (terms == 2) sum = mulWide(a1.x, b1.x, mulWide(a1.y, b1.y, sum));
  uint high = highHalf(sum);
  return addWide((int2)((int)sum, high & 0x1fffffff), (int2)(high >> 29, -(1 << 28)));
}
INLINE long m61_product(long loose, long tight) {
  return m61_dot(1, m61_looseLimbs(loose), m61_tightLimbs(tight), 0, 0);
}

INLINE Scalar negate(Scalar x) { return -x; }
INLINE Scalar timesPowerOf2(Scalar x, uint shift) {
  return m61_fold((shiftLeft(x, shift) & M61) + shiftRight(x, 61 - shift));
}
// Little of a word wraps around, so it is enough to balance the part that does not.
INLINE Scalar fromWord(Word x, uint shift) {
  long shifted = shiftLeft(x, shift);
  int high = signedLow(highHalf(shifted), 29);
  return as_long((int2)((int)shifted, high)) + shiftRight(x, 61 - shift) + (high < 0);
}

INLINE Elem add(Elem a, Elem b) { return a + b; }
INLINE Elem sub(Elem a, Elem b) { return a - b; }
INLINE Elem settle(Elem a) { return (Elem)(m61_fold(a.x), m61_fold(a.y)); }
INLINE Elem scale(Elem loose, Scalar tight) { return (Elem)(m61_product(loose.x, tight), m61_product(loose.y, tight)); }
INLINE Elem asRoot(Elem tight) { return (Elem)(as_long(m61_tightLimbs(tight.x)), as_long(m61_tightLimbs(tight.y))); }
INLINE Elem twiddle(Elem loose, Elem root) {
  int2 x = m61_looseLimbs(loose.x), y = m61_looseLimbs(loose.y), u = as_int2(root.x), v = as_int2(root.y);
  int2 minusY = (int2)(0x3fffffff - y.x, y.y ^ 0x7fffffff);  // M61 - y
  return (Elem)(m61_dot(2, x, u, minusY, v), m61_dot(2, x, v, y, u));
}
INLINE Elem sqr(Elem tight) {
  return (Elem)(m61_product(tight.x - tight.y, m61_fold(tight.x + tight.y)), m61_product(2 * tight.x, tight.y));
}

// (1 - i) 2^30 squares to -i. From loose to 2 units.
INLINE long m61_times2To30(long x) {
  int low = signedLow((int)x, 31);
  return mulWide(low, 1 << 30, (x + (1 << 30)) >> 31);
}
INLINE Elem eighthTurn(Elem a) {
  long x = m61_times2To30(a.x), y = m61_times2To30(a.y);
  return (Elem)(x + y, y - x);
}
