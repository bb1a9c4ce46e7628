// GF(M31^2): pairs x + iy of integers in [0, M31], where both ends stand for zero.

#define M31 0x7fffffffu

typedef uint Scalar;
typedef uint2 Elem;

// Brings [0, 2 M31] or [-M31, M31] into range: of the two candidates, the wrong one has wrapped and is huge.
INLINE uint m31_lower(uint x) { return min(x, x - M31); }
INLINE uint m31_raise(uint x) { return min(x, x + M31); }

// Half of x, which is even and at most 4 M31^2. Doubling a factor beforehand puts the wrap at the word boundary.
INLINE uint m31_foldHalf(ulong x) { return m31_lower(m31_lower((uint)(x >> 32)) + ((uint)x >> 1)); }
INLINE uint m31_product(uint a, uint b) {
  ulong twice = (ulong)a * (2 * b);
  return m31_lower((uint)(twice >> 32) + ((uint)twice >> 1));
}

INLINE Scalar negate(Scalar x) { return M31 - x; }
INLINE Scalar timesPowerOf2(Scalar x, uint shift) {
  return highHalf(shiftLeft(as_long((uint2)(2 * x, x)), shift)) & M31;
}
INLINE Scalar fromWord(Word x, uint shift) {
  return timesPowerOf2(WORD_BITS < 29 ? m31_raise(x) : m31_lower(((uint)x & M31) + m31_raise((long)x >> 31)), shift);
}

INLINE Elem add(Elem a, Elem b) { return (Elem)(m31_lower(a.x + b.x), m31_lower(a.y + b.y)); }
INLINE Elem sub(Elem a, Elem b) { return (Elem)(m31_raise(a.x - b.x), m31_raise(a.y - b.y)); }
INLINE Elem settle(Elem a) { return a; }
INLINE Elem scale(Elem a, Scalar s) { return (Elem)(m31_product(a.x, s), m31_product(a.y, s)); }
INLINE Elem asRoot(Elem w) { return 2 * w; }
INLINE Elem twiddle(Elem a, Elem root) {
  return (Elem)(m31_foldHalf((ulong)a.x * root.x + (ulong)a.y * (2 * M31 - root.y)),
                m31_foldHalf((ulong)a.x * root.y + (ulong)a.y * root.x));
}
INLINE Elem sqr(Elem a) {
  return (Elem)(m31_product(m31_lower(a.x + a.y), m31_raise(a.x - a.y)), m31_foldHalf((ulong)(2 * a.x) * (2 * a.y)));
}

// (1 - i) 2^15 squares to -i.
INLINE Elem eighthTurn(Elem a) {
  return (Elem)(timesPowerOf2(m31_lower(a.x + a.y), 15), timesPowerOf2(m31_raise(a.y - a.x), 15));
}
