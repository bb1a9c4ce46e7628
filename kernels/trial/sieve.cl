// Strikes out the candidates that have a small prime factor r. In a class those are every r-th one. There are four
// tiers, by how often a prime strikes a segment:
//   13 to 61             most words         a thread builds a whole word from shifted patterns
//   up to sharedPrimes   hundreds of times  32 threads share a prime
//   up to loopedPrimes   at least once      a thread for each prime
//   the rest             at most once       likewise, with no loop

#define PRIMES_AT_ONCE 8

// 1 / a mod r, by Euclid's algorithm. Throughout, a = x a0 and b = y a0 (mod r).
INLINE uint inverseOf(uint a, uint r) {
  int x = 1, y = 0;
  for (uint b = r; b != 0;) {
    const uint quotient = a / b, rest = a % b;
    const int z = x - quotient * y;
    a = b, x = y;
    b = rest, y = z;
  }
  return x < 0 ? x + r : x;
}

// Entry n of a launch's table. The exponent divides no candidate, so the prime before it takes its place.
INLINE SievePrime entryOf(global const uint* primes, uint n, Search search) {
  const uint r = primes[n - (primes[n] == search.exponent)];
  const ulong twiceP = 2 * search.exponent % r, base = (search.baseLow % r + search.baseHigh * (ULONG_MAX % r + 1)) % r;
  const ulong inverse = inverseOf(twiceP * CLASS_MODULUS % r, r);
  const uint first = (r - base) * inverse % r;
  return (SievePrime){r, UINT_MAX / r, UINT_MAX - (UINT_MAX - first) % r, twiceP * inverse % r};
}

KERNEL void locate(global SievePrime* restrict table, global const uint* restrict primes, Search search) {
  const uint n = get_global_id(0);
  if (n < search.primes) { table[n] = entryOf(primes, n, search); }
}

// After the search, and from a second copy of the primes. A wrong entry strikes out sound candidates all over a batch,
// and leaves as many survivors as a right one.
KERNEL void checkTable(global DeviceBatch* batch, global const SievePrime* table, global const uint* primes,
                       Search search) {
  const uint n = get_global_id(0);
  if (n >= search.primes) { return; }
  const SievePrime used = table[n], right = entryOf(primes, n, search);
  if (used.prime != right.prime || used.reciprocal != right.reciprocal || used.lastMultiple != right.lastMultiple ||
      used.classStep != right.classStep) {
    atomic_inc(&batch->flaws);
  }
}

// x mod r, for x < 2r.
INLINE uint wrap(uint x, uint r) { return min(x, x - r); }

// How far it is from q(shift, start) to the next multiple of r. The host sees to it that `distance` is not negative.
INLINE uint firstMultiple(SievePrime r, uint shift, uint start) {
  const uint distance = r.lastMultiple - start - shift * r.classStep;
  return wrap(distance - mul_hi(distance, r.reciprocal) * r.prime, r.prime);
}

INLINE uint patternPrime(int n) {
  const uint primes[PATTERN_PRIMES] = {13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61};
  return primes[n];
}

// Bits 0, r and 2r.
INLINE ulong patternOf(ulong r) { return 1 | 1UL << r | (r < 16 ? 1UL << 2 * r : 0); }

INLINE uint wordsOf(Segment segment) { return (segment.length + 31) / 32; }

// Writes every word of the segment, with the places beyond its end struck out as well.
INLINE void strikePatterns(local uint* struck, global const SievePrime* restrict table, ulong exponent, Segment segment,
                           uint me) {
  uint places[PATTERN_PRIMES];
  EACH(n, PATTERN_PRIMES) { places[n] = firstMultiple(table[n], segment.shift, segment.start + 32 * me); }
  for (uint word = me; word < wordsOf(segment); word += THREADS) {
    uint bits = ULONG_MAX << min(segment.length - 32 * word, 32U);
    EACH(n, PATTERN_PRIMES) {
      const uint r = patternPrime(n);
      bits |= (uint)(patternOf(r) << places[n]) & (r == exponent ? 0 : UINT_MAX);
      places[n] = wrap(places[n] + r - 32 * THREADS % r, r);
    }
    struck[word] = bits;
  }
}

INLINE void strike(local uint* struck, uint place) { atomic_or(&struck[place / 32], 1U << place); }

// Sets a bit for each candidate that is struck out.
INLINE void sieveSegment(local uint* struck, global const SievePrime* restrict table, Search search, Segment segment,
                         uint me) {
  const uint shift = segment.shift, start = segment.start, length = segment.length;
  strikePatterns(struck, table, search.exponent, segment, me);
  BARRIER();

  // A thread takes every 32nd multiple, which is the same bit of every r-th word.
  for (uint item = 32 * PATTERN_PRIMES + me; item < 32 * search.sharedPrimes; item += THREADS) {
    const SievePrime r = table[item / 32];
    const uint place = firstMultiple(r, shift, start) + item % 32 * r.prime;
    for (uint word = place / 32; word < wordsOf(segment); word += r.prime) { atomic_or(&struck[word], 1U << place); }
  }
  for (uint n = search.sharedPrimes + me; n < search.loopedPrimes; n += THREADS) {
    const SievePrime r = table[n];
    for (uint place = firstMultiple(r, shift, start); place < length; place += r.prime) { strike(struck, place); }
  }
  // Several loads are under way at once. Beyond the table's end the last prime strikes again, which does no harm.
  for (uint first = search.loopedPrimes + me; first < search.primes; first += PRIMES_AT_ONCE * THREADS) {
    uint places[PRIMES_AT_ONCE];
    EACH(k, PRIMES_AT_ONCE) {
      places[k] = firstMultiple(table[min(first + k * THREADS, search.primes - 1)], shift, start);
    }
    EACH(k, PRIMES_AT_ONCE) {
      if (places[k] < length) { strike(struck, places[k]); }
    }
  }
  BARRIER();
}
