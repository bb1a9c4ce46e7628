// Trial factoring. Each work-group sieves a segment of one class in local memory and tests the survivors, so no bitmap
// ever reaches global memory, and one group's sieving overlaps another's arithmetic.
//
// One program serves any exponent. In a program for one Ladder, the steps of a test are unrolled for its bits.

#include "base/kernel.cl"
#include "trial/contract.h"
#include "base/upset.h"
#include "trial/sieve.cl"

#if PTX && !defined(__NV_CL_C_VERSION) && !defined(__NVPTX__)
#error "PTX needs a compiler for NVIDIA's cards"  // others may crash on it, and take the process with them
#endif

// low + 2^64 high
typedef struct {
  ulong low;
  uint high;
} Wide;

// a b + c
INLINE ulong addWideProduct(uint a, uint b, ulong c) {
#if PTX
  // In two halves this stays one instruction; ptxas splits a mad.wide into a product and two additions.
  uint low = as_uint2(c).x, high = as_uint2(c).y;
  __asm__("mad.lo.cc.u32 %0, %2, %3, %0; madc.hi.u32 %1, %2, %3, %1;" : "+r"(low), "+r"(high) : "r"(a), "r"(b));
  return as_ulong((uint2)(low, high));
#else
  return (ulong)a * b + c;
#endif
}

// Each arithmetic gives, for the candidates q(i) = first + i step,
//   Origin originOf(first, step)    what their tests share
//   Modulus modulusOf(origin, i)
//   Residue startOf(ladder), Residue squareStep(x, modulus, bit), uint lastStep(x, modulus)
#if !BARRETT
#include "trial/montgomery.cl"
#elif HIGH_BITS <= MOST_MIXED_BITS
#include "trial/mixed.cl"
#else
#include "trial/barrett.cl"
#endif

// The low bits of a residue modulo q(i) that is 0 if q(i) divides 2^p - 1.
INLINE uint excess(Origin origin, Ladder ladder, uint i) {
  const Modulus modulus = modulusOf(origin, i);
  Residue x = startOf(ladder);
  uint bits = ladder.others;
#if STEPS
  EACH(k, STEPS - 1) { x = squareStep(x, modulus, bits << k >> 31); }
#else
#ifdef __NV_CL_C_VERSION  // PoCL gets this loop wrong when it is unrolled
#pragma unroll 4
#endif
  for (int left = ladder.steps - 1; left > 0; --left, bits <<= 1) { x = squareStep(x, modulus, bits >> 31); }
#endif
  return lastStep(x, modulus);
}

// In a loop that goes by this, ptxas knows that a wave stays together, and works out the ladder's bits once for all its
// threads. Elsewhere it asks only this thread.
INLINE bool anyInWave(bool holds) {
#if PTX
  uint any;
  __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.any.pred p, p, -1; selp.u32 %0, 1, 0, p; }"
                   : "=r"(any)
                   : "r"((uint)holds));
  return any;
#else
  return holds;
#endif
}

typedef struct {
  uint struck[SEGMENT_WORDS];
  uint wordsTaken;
  uint balance;  // the survivors less the tests, plus the differences between origins and between twins. It ends at 0
} Bitmap;

CHECK(sizeof(Bitmap) <= LOCAL_BYTES);

INLINE Wide firstOf(Search search, Segment segment) {
  const ulong twiceP = 2 * search.exponent, k = segment.shift + (ulong)segment.start * CLASS_MODULUS;
  const ulong low = search.baseLow + twiceP * k;
  return (Wide){low, search.baseHigh + mul_hi(twiceP, k) + (low < search.baseLow)};
}

// The threads' shares add up to 0 if they all have the same origin.
INLINE uint shareOfOrigin(Origin origin, uint me) {
  const union {
    Origin whole;
    uint words[sizeof(Origin) / sizeof(uint)];
  } parts = {origin};
  uint sum = 0;
  EACH(i, sizeof(Origin) / sizeof(uint)) sum += parts.words[i];
  return me == 0 ? sum * (1 - THREADS) : sum;
}

// Reports every survivor whose excess agrees with the target in the bits of the mask: the factors, and a steady trickle
// of near misses by which the host knows that the arithmetic works.
KERNEL void searchSegments(global DeviceBatch* restrict batch, global const SievePrime* restrict table, Search search) {
  SCRATCH(Bitmap, bitmap);
  const uint me = get_local_id(0), group = get_group_id(0);
  Segment segment = batch->segments[group];
  segment.length = min(segment.length, 32U * SEGMENT_WORDS);  // a fault must not lead beyond the bitmap

  if (me == 0) { bitmap->wordsTaken = bitmap->balance = 0; }
  sieveSegment(bitmap->struck, table, search, segment, me);
  UPSET_LOCAL(SIEVED, table, bitmap);
  uint toTest = 0;
  for (uint word = me; word < wordsOf(segment); word += THREADS) { toTest += popcount(~bitmap->struck[word]); }
  atomic_add(&bitmap->balance, toTest);

  // A thread takes the next word when it has used up its own, so all threads stay busy to the segment's end. The rare
  // word with no survivor costs an idle test, which is cheaper than a loop that would split the wave.
  // When no word is left, it ends with the same idle test as its twin, and their residues must cancel.
  Origin origin = originOf(firstOf(search, segment), 2 * search.exponent * CLASS_MODULUS);
  const Ladder ladder = STEPS ? (Ladder){LEADING, OTHERS, STEPS} : search.ladder;
  UPSET(ORIGIN, table, &origin, 1);
  const uint twin = THREADS - 1 - me;
  uint survivors = 0, wordStart = 0, tested = 0, residue;
  bool hasWork = true;
  do {
    if (survivors == 0) {
      UPSET_LOCAL(SIEVED, table, bitmap);
      const uint word = atomic_inc(&bitmap->wordsTaken);
      hasWork = word < wordsOf(segment);
      survivors = hasWork ? ~bitmap->struck[word] : 0;
      if (hasWork) { UPSET(SURVIVORS, table, &survivors, 1); }
      wordStart = hasWork ? 32 * word : 32 * SEGMENT_WORDS - min(me, twin);
    }
    const bool real = survivors != 0;
    const uint bit = 31 - clz(survivors), place = wordStart + bit;
    survivors &= ~(1U << bit);
    tested += real;
    residue = excess(origin, ladder, place);
    UPSET(EXCESS, table, &residue, 1);
    if (((residue ^ search.target) & search.mask) == 0 && real) {
      vstore2((uint2)(group, place), 0, batch->hits[atomic_inc(&batch->hitCount) % MAX_HITS]);
      atomic_add(&batch->hitSum, HIT_TERM(group, place));
    }
  } while (anyInWave(hasWork));
  if (tested != 0) { atomic_add(&batch->segments[group].tested, tested); }
  atomic_add(&bitmap->balance, shareOfOrigin(origin, me) + ((me < twin) - (me > twin)) * residue - tested);
  BARRIER();
  if (me == 0 && bitmap->balance != 0) { atomic_inc(&batch->flaws); }
}
