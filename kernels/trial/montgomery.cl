// Powers of 2 modulo q in integers, by Montgomery's reduction ("Modular Multiplication Without Trial Division", 1985).
//
// A number has LIMBS limbs of WIDTH bits, and R = 2^(LIMBS WIDTH). The limbs leave room in a 64-bit column for all its
// products, so there are no carry flags. A step turns x into x^2 / R or 2 x^2 / R. With x = R / 2^f, that turns f into
// 2f or 2f - 1, so the steps that end at f = p + 1 + log2(R) give x = 2^-(p + 1), which is (q + 1) / 2 for a factor.
//
// Dividing by R removes one digit m from each of the low columns, in one of three ways:
//   masked     add m q, with m = -column / q mod 2^WIDTH                       adds less than q to the result
//   unmasked   the same, with m mod 2^32, which spares an operation            adds less than 2^(32 - WIDTH) q
//   folded     m is the column's low word; add m u to the next columns, where
//              u = 2^-WIDTH mod q. That spares a product, but not at the top.  likewise
// The last step is masked, and leaves x < q + 2 x^2 / R. That must be below 3q / 2, for a factor to have just one x:
//   q below   limbs    other steps                x below   2 x^2 / R below
//   2^81      3 of 30  folded, folded, unmasked   8.3 q     0.27 q
//   2^86      3 of 30  masked                     1.2 q     0.18 q
//   2^95      4 of 28  3 folded, unmasked         33 q      0.02 q
// The fullest column is the third of three: m u, m u, m q < 2^62 each, and the square's part < 3 * 2^60.

#define LIMBS (HIGH_BITS <= 86 ? 3 : 4)
#define WIDTH ((int)MONTGOMERY_BITS(HIGH_BITS) / LIMBS)
#define ALWAYS_MASKED (LIMBS == 3 && HIGH_BITS > 81)
#define LIMB_MASK ((1U << WIDTH) - 1)

typedef struct {
  uint limb[LIMBS];  // the top one may be wider
} Number;

typedef Number Residue;

typedef struct {
  Number first;
  Number step;
} Origin;

typedef struct {
  Number q;
  Number u;
  uint inverse;  // -1 / q mod 2^32
} Modulus;

// column / 2^WIDTH
INLINE ulong carryOf(ulong column) {
#if PTX
  // Likewise: ptxas spends three instructions on a 64-bit shift here.
  uint low = as_uint2(column).x, high = as_uint2(column).y;
  __asm__("shf.r.wrap.b32 %0, %0, %1, %2; shr.u32 %1, %1, %2;" : "+r"(low), "+r"(high) : "n"(WIDTH));
  return as_ulong((uint2)(low, high));
#else
  return column >> WIDTH;
#endif
}

INLINE Number numberOf(Wide x) {
  Number result;
  EACH(k, LIMBS) {
    result.limb[k] = x.low & LIMB_MASK;
    x = (Wide){x.low >> WIDTH | (ulong)x.high << (64 - WIDTH), x.high >> WIDTH};
  }
  return result;
}

INLINE Origin originOf(Wide first, ulong step) { return (Origin){numberOf(first), numberOf((Wide){step, 0})}; }

INLINE Modulus modulusOf(Origin origin, uint i) {
  Modulus modulus;
  ulong column = 0;
  EACH(k, LIMBS) {
    column += (ulong)i * origin.step.limb[k] + origin.first.limb[k];
    modulus.q.limb[k] = column & LIMB_MASK;
    column = carryOf(column);
  }

  // Newton's method, from 5 good bits: if q y = e - 1, then q y (1 + e) = e^2 - 1.
  const uint q0 = modulus.q.limb[0];
  uint inverse = -(3 * q0 ^ 2), error = q0 * inverse + 1;
  EACH(k, 3) {
    inverse += inverse * error;
    error *= error;
  }
  modulus.inverse = inverse;

  // u = (1 + m q) / 2^WIDTH
  column = 1;
  EACH(k, LIMBS) {
    column = addWideProduct(inverse & LIMB_MASK, modulus.q.limb[k], column);
    if (k > 0) { modulus.u.limb[k - 1] = column & LIMB_MASK; }
    column = carryOf(column);
  }
  modulus.u.limb[LIMBS - 1] = column;
  return modulus;
}

// Adds column k of x^2, or of 2 x^2.
INLINE ulong addSquareColumn(ulong column, Number x, bool doubled, int k) {
  EACH(i, LIMBS) {
    const int j = k - i;
    if (i == j) { column = addWideProduct(x.limb[i] << doubled, x.limb[j], column); }
    if (i < j && j < LIMBS) { column = addWideProduct(x.limb[i] << 1, x.limb[j] << doubled, column); }
  }
  return column;
}

INLINE Number reducedSquare(Number x, Modulus modulus, bool doubled, bool masked) {
  const int foldedDigits = masked ? 0 : LIMBS - 1;
  uint digits[LIMBS];
  Number result;
  ulong column = 0;
  EACH(k, 2 * LIMBS - 1) {
    column = addSquareColumn(column, x, doubled, k);
    EACH(i, LIMBS) {
      const bool folded = i < foldedDigits;
      const int j = k - i - folded;
      if (i < k && j < LIMBS) {
        column = addWideProduct(digits[i], folded ? modulus.u.limb[j] : modulus.q.limb[j], column);
      }
    }
    if (k < foldedDigits) {
      digits[k] = column;
      column &= ~(ulong)UINT_MAX;
    } else if (k < LIMBS) {
      digits[k] = (uint)column * modulus.inverse & (masked ? LIMB_MASK : UINT_MAX);
      column = addWideProduct(digits[k], modulus.q.limb[0], column);
    } else {
      result.limb[k - LIMBS] = column & LIMB_MASK;
    }
    column = carryOf(column);
  }
  result.limb[LIMBS - 1] = column;
  return result;
}

// The ladder is that of f - 1.
INLINE Residue startOf(Ladder ladder) { return numberOf((Wide){1UL << (LIMBS * WIDTH - 1 - ladder.leading), 0}); }

INLINE Residue squareStep(Residue x, Modulus modulus, uint bit) {
  return reducedSquare(x, modulus, bit == 0, ALWAYS_MASKED);
}

// The low 26 bits of x - (q + 1) / 2. The last f is even.
INLINE uint lastStep(Residue x, Modulus modulus) {
  return reducedSquare(x, modulus, false, true).limb[0] - (modulus.q.limb[0] + 1) / 2;
}
