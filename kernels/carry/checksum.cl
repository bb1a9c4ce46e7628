// The checksums of a CHECKED program, by which the host follows every product from the words before it to those after.
//
// Modulo the prime Q = CHECKSUM_PRIME, 2 has an N-th root R. Word i gets the *factor* h(i) = R^(N f(i)), which is its
// weight 2^f(i) in that field, and the checksum of the words x is H(x) = sum of h(i) x(i). Then, exactly:
//
//   H(c) = H(x) H(y)                  for the coefficients c of a product of x and y
//   H(z) = H(c) + (1 - R^p) H(t)      for its words z, where t(i) is the carry into word i
//
// The second holds as z(i) = c(i) + t(i) - 2^b t(i + 1) for a word of b bits, and 2^b h(i) = R^p h(i + 1). The kernels
// add up H(t) in an entry of the *ledger*, and from those entries the host works out what each H(z) must be. A WATCHED
// kernel adds up H(z) as well, for the host to compare. Plain squarings can leave that to a later one: once a fault has
// made H(z) some a in place of b, it stays wrong, as a^2 = b^2 only for a = -b. That is a chance of 1 / Q a squaring.
//
// Factors are joined as places are: h(i + j) is h(i) h(j), or half of that where the phases wrap. A leg's phase is a
// multiple of 1 / LEGS, so it is the same legs that wrap for all words of a *sector*, floor(LEGS f(i)).

struct Factors {
  int4 legs[LEGS][(LEGS + 3) / 4];    // by sector and leg: twice the factor, unless it wraps
  int items[ITEMS];                   // times 2^(32 * 5) / 4, for the five reductions and two doublings
  int columns[COLUMN_GROUPS * SPAN];  // doubled
};

// The legs' factors again, as a kernel argument.
struct LegFactors {
  int twice[LEGS], once[LEGS];
};

// A thread's share of H(z) and of H(t).
typedef struct {
  long of[2];
} Checksums;

// x / 2^32 modulo Q, within Q / 2 + |x| / 2^32 of zero: Montgomery's reduction.
INLINE int reduceChecksum(long x) { return highHalf(mulWide((uint)x * CHECKSUM_MINUS_INVERSE, CHECKSUM_PRIME, x)); }

// An item's words or carries: for each word of its spans, a sum over the legs. 24 terms of 2^31 times 2^26 fit.
typedef struct {
  int which;  // OF_WORDS or OF_CARRIES
  long of[SPAN];
} Tally;

INLINE bool isKept(const Tally* tally) { return CHECKED && (WATCHED || tally->which == OF_CARRIES); }

// Long values take their first reduction as they are counted, and short ones take it for the whole tally.
INLINE bool hasLongValues(const Tally* tally) { return (tally->which == OF_WORDS ? sizeof(Word) : sizeof(Carry)) == 8; }

INLINE int wrapsOf(Place a, Place b) { return carryOf(a.phase, b.phase); }

// The table saves instructions, but plain squarings in FP64 lose more by its loads.
INLINE int factorOfLeg(ColumnWork work, Place ofSpan, int leg) {
  if (HAS_f64 && !HAS_m31 && !WATCHED) {
    const int twice = work.legFactors->twice[leg], once = work.legFactors->once[leg];
    return leg && wrapsOf(ofSpan, work.legPlaces->legs[leg]) ? once : twice;
  }
  const int4 four = work.factors->legs[mul_hi(ofSpan.phase, (uint)LEGS)][leg / 4];
  return leg % 4 == 0 ? four.x : leg % 4 == 1 ? four.y : leg % 4 == 2 ? four.z : four.w;
}

INLINE void countValue(ColumnWork work, Item item, Tally* tally, int leg, int k, long value) {
  if (!isKept(tally)) return;
  const int factor = factorOfLeg(work, joinPlaces(item.place, SPAN_PLACES(work)[k]), leg);
  tally->of[k] = mulWide(hasLongValues(tally) ? reduceChecksum(value) : (int)value, factor, tally->of[k]);
}

// Adds it to the thread's share. It has counted for the words from `first` to before `end`.
INLINE void addTally(ColumnWork work, Item item, const Tally* tally, int first, int end, Checksums* sums) {
  if (!isKept(tally)) return;
  long total = 0;
  EACH(k, SPAN) {
    const int factor = work.factors->columns[work.group * SPAN + k] >> wrapsOf(item.place, SPAN_PLACES(work)[k]);
    if (first <= k && k < end) total = mulWide(reduceChecksum(tally->of[k]), factor, total);
  }
  const int sum = reduceChecksum(mulWide(reduceChecksum(total), work.factors->items[item.index], 0));
  sums->of[tally->which] += hasLongValues(tally) ? sum : reduceChecksum(sum);
}

// A sum goes to the ledger in two halves, since not every device adds longs atomically.
INLINE void postHalf(ColumnWork work, uint entry, uint counter, int sum) {
  const uint pages = LEDGER_PAGES(COLUMN_GROUPS, ITEMS);
  atomic_add(work.ledger + LEDGER_AT(entry % LEDGER_ENTRIES, work.group % pages, pages) + counter,
             counter % 2 ? sum >> 16 : sum & 0xffff);
}

// Adds the shares of each 32 threads to the entry, if this turn `counts`. By all threads, after their last use of the
// cells.
INLINE void postChecksums(ColumnWork work, Checksums sums, uint entry, uint me, bool counts) {
#if CHECKED
  const int ofWords = reduceChecksum(sums.of[OF_WORDS]), ofCarries = reduceChecksum(sums.of[OF_CARRIES]);
#if defined(OWN_WAVE_SUM) && THREADS % 32 == 0
  const int allWords = waveSum(ofWords), allCarries = waveSum(ofCarries);
  if (counts && me / 32 * 32 < ITEMS && me % 32 < LEDGER_COUNTERS) {
    postHalf(work, entry, me % 32, me % 32 / 2 == OF_WORDS ? allWords : allCarries);
  }
#else
  const uint holders = THREADS < ITEMS ? THREADS : ITEMS;
  local int* shares = (local int*)&work.scratch->cells;
  BARRIER();
  if (me < holders) ((local int2*)shares)[me] = (int2)(ofWords, ofCarries);
  BARRIER();
  if (counts && me < (holders + 31) / 32 * LEDGER_COUNTERS) {
    const uint first = me / LEDGER_COUNTERS * 32, counter = me % LEDGER_COUNTERS;
    int sum = 0;
    EACH(i, 32) sum += holders % 32 == 0 || first + i < holders ? shares[2 * (first + i) + counter / 2] : 0;
    postHalf(work, entry, counter, sum);
  }
#endif
#endif
}
