// Strikes out the candidates that have a small prime factor r. As STEP is prime to r, those are every r-th one. There
// are four tiers, by how often a prime strikes:
//   13 to 61             most words         a thread builds a whole word from shifted patterns
//   up to SHARED_PRIMES  hundreds of times  32 threads share a prime
//   up to LOOPED_PRIMES  at least once      a thread for each prime
//   up to PRIMES         at most once       likewise, with no loop

#define SEGMENT_BITS (32U * SEGMENT_WORDS)
#define PATTERN_PRIMES 13
#define PRIMES_AT_ONCE 8

// low + 2^64 high
typedef struct {
  ulong low;
  uint high;
} Wide;

INLINE uint wideRemainder(Wide x, uint r) { return (x.low % r + x.high * (ULONG_MAX % r + 1)) % r; }

// For each prime of the table, the last i below 2^32 for which it divides q(i). `inverses` holds -1 / STEP mod r.
KERNEL void locate(global uint* restrict lastMultiples, global const SievePrime* restrict primes,
                   global const uint* restrict inverses, ulong baseLow, uint baseHigh) {
  const uint n = get_global_id(0);
  if (n >= PRIMES) { return; }
  const uint r = primes[n].prime;
  const uint first = (ulong)wideRemainder((Wide){baseLow, baseHigh}, r) * inverses[n] % r;
  lastMultiples[n] = UINT_MAX - (UINT_MAX - first) % r;
}

// x mod r, for x < 2r.
INLINE uint wrap(uint x, uint r) { return min(x, x - r); }

// The place in the segment of a prime's first multiple.
INLINE uint firstMultiple(SievePrime r, uint lastMultiple, uint start) {
  const uint distance = lastMultiple - start;
  return wrap(distance - mul_hi(distance, r.reciprocal) * r.prime, r.prime);
}

INLINE uint patternPrime(int n) {
  const uint primes[PATTERN_PRIMES] = {13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61};
  return primes[n];
}

// Bits 0, r and 2r. The exponent itself divides no candidate.
INLINE ulong patternOf(ulong r) { return r == EXPONENT ? 0 : 1 | 1UL << r | (r < 16 ? 1UL << 2 * r : 0); }

// -1 / STEP mod r, as -STEP^(r - 2). The compiler works it out.
INLINE uint inverseOf(uint r) {
  uint power = 1;
  EACH(k, 6) { power = power * power * ((r - 2) >> (5 - k) & 1 ? (uint)(STEP % r) : 1) % r; }
  return r - power;
}

// Writes every word of the segment, with the places from `length` on struck out as well.
INLINE void strikePatterns(local uint* struck, Wide base, uint start, uint length, uint me) {
  uint places[PATTERN_PRIMES];
  EACH(n, PATTERN_PRIMES) {
    const uint r = patternPrime(n);
    places[n] = (wideRemainder(base, r) * inverseOf(r) + r - (start + 32 * me) % r) % r;
  }
  for (uint word = me; word < SEGMENT_WORDS; word += THREADS) {
    uint bits = ULONG_MAX << min(sub_sat(length, 32 * word), 32U);
    EACH(n, PATTERN_PRIMES) {
      const uint r = patternPrime(n);
      bits |= (uint)(patternOf(r) << places[n]);
      places[n] = wrap(places[n] + r - 32 * THREADS % r, r);
    }
    struck[word] = bits;
  }
}

INLINE void strike(local uint* struck, uint place) { atomic_or(&struck[place / 32], 1U << place); }

// Sets a bit for each candidate from `start` on that is struck out.
INLINE void sieveSegment(local uint* struck, global const SievePrime* restrict primes,
                         global const uint* restrict lastMultiples, Wide base, uint start, uint length, uint me) {
  strikePatterns(struck, base, start, length, me);
  BARRIER();

  // A thread takes every 32nd multiple, which is the same bit of every r-th word.
  for (uint item = me; item < 32 * SHARED_PRIMES; item += THREADS) {
    const SievePrime r = primes[item / 32];
    const uint place = firstMultiple(r, lastMultiples[item / 32], start) + item % 32 * r.prime;
    for (uint word = place / 32; word < SEGMENT_WORDS; word += r.prime) { atomic_or(&struck[word], 1U << place); }
  }
  for (uint n = SHARED_PRIMES + me; n < LOOPED_PRIMES; n += THREADS) {
    const SievePrime r = primes[n];
    for (uint place = firstMultiple(r, lastMultiples[n], start); place < SEGMENT_BITS; place += r.prime) {
      strike(struck, place);
    }
  }
  // Several loads are under way at once. Beyond the table's end the last prime strikes again, which does no harm.
  for (uint first = LOOPED_PRIMES + me; first < PRIMES; first += PRIMES_AT_ONCE * THREADS) {
    uint places[PRIMES_AT_ONCE];
    EACH(k, PRIMES_AT_ONCE) {
      const uint n = min(first + k * THREADS, PRIMES - 1U);
      places[k] = firstMultiple(primes[n], lastMultiples[n], start);
    }
    EACH(k, PRIMES_AT_ONCE) {
      if (places[k] < SEGMENT_BITS) { strike(struck, places[k]); }
    }
  }
  BARRIER();
}
