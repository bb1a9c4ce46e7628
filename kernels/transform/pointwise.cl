// The product of two real sequences from the transforms of their words packed in pairs.
//
// With a = Z[k], b = conj Z[-k] and t = (a - b)(a' - b')(1 + w^k) / 4, the product is (a a' - t, b b' - t). A thread
// holds a last-stage butterfly of each side, and `root` is w^k for its first output.

#define PAIRS LAST_RADIX(ROW)

INLINE Elem pairFactor(Elem root, int output) {
  const int eighths = output * 8 / PAIRS;
  const Elem oneQuarter = quarter((Elem)(ONE, -(Scalar)0));
  Elem w = quarter(root);
  if (eighths & 1) w = eighthTurn(w);
  if (eighths & 2) w = quarterTurn(w);
  return eighths & 4 ? sub(oneQuarter, w) : add(oneQuarter, w);
}

INLINE void squarePairs(Elem v[2][PAIRS], Elem root) {
  EACH(i, PAIRS) {
    Elem a = settleSum(v[0][i]), b = settleSum(v[1][i]);
    Elem t = mul(pairFactor(root, i), sqr(settleSum(sub(a, b))));
    v[0][i] = sqrMinus(a, t);
    v[1][i] = sqrMinus(b, t);
  }
}

// One pair of sums, times the tight values c and d. `factor` is its pairFactor.
INLINE void multiplyPair(Elem* first, Elem* second, Elem c, Elem d, Elem factor) {
  Elem a = settleSum(*first), b = settleSum(*second);
  Elem t = mul(factor, mul(sub(a, b), settleSum(sub(c, d))));
  *first = settleSum(sub(mul(a, c), t));
  *second = settleSum(sub(mul(b, d), t));
}

// to <- (x + sign y) times the length of a row: the scale that a product has when it reaches the column pass.
INLINE void combineLinearly(global char* to, global const char* x, global const char* y, int sign, uint i) {
  Elem sum = settle(PART(x, DATA_AT)[i]);
  if (sign) {
    Elem term = settle(PART(y, DATA_AT)[i]);
    sum = sign > 0 ? add(sum, term) : sub(sum, term);
  }
  PART(to, DATA_AT)[i] = scale(sum, LINEAR_SCALE);
}
