// What the two arithmetics in FP64 share.
//
// Both hold quotients as multiples of the smallest double, where a product rounds to a whole number by itself; GPUs
// take such subnormal numbers at full speed. The other values are scaled to suit them. No inexact product is added to
// anything but by fma(), so a compiler finds nothing to contract that would change a result.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef struct {
  double high;
  double low;
} Pair;

typedef struct {
  double sum;
  double error;
} Rounded;

// c + uv = sum + error, if |uv| <= |c| / 2.
INLINE Rounded addProduct(double u, double v, double c) {
  const double sum = fma(u, v, c);
  return (Rounded){sum, fma(u, v, c - sum)};
}

// Adding it rounds to a multiple of `unit`, a power of 2.
INLINE double rounderTo(double unit) { return 0x1.8p52 * unit; }

// x, as a multiple of 2^split and the least rest.
INLINE Pair pairOf(Wide x, uint split) {
  const ulong unit = 1UL << split, low = x.low % unit;
  const Pair cut = {x.high * 0x1p64 + (x.low - low), low};
  return low > unit / 2 ? (Pair){cut.high + unit, cut.low - unit} : cut;
}

// first + i step, exactly. The high parts are multiples of `unit`, and the result's low part is at most that.
INLINE Pair termOf(Pair first, double step, uint i, double unit) {
  const Rounded high = addProduct(i, step, first.high + rounderTo(unit));
  return (Pair){high.sum - rounderTo(unit), first.low + high.error};
}

// 1 / x, with an error under 2^-52 of it.
INLINE double reciprocalOf(double x) {
#if PTX
  // From 20 good bits: if x y = 1 - e, then x y (1 + e + e^2) = 1 - e^3. A division would cost a test 8% more.
  double y;
  __asm__("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double e = fma(-x, y, 1);
  return fma(y, fma(e, e, e), y);
#else
  return 1 / x;
#endif
}

// Not by ldexp, which is slow.
INLINE double twoTo(int n) { return as_double((uint2)(0, (1023 + n) << 20)); }
