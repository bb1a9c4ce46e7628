// Trial factoring: one launch looks at the candidates q(i) = base + i STEP, for i below a count, of one class. Each
// work-group sieves a segment of them in local memory and tests the survivors, so no bitmap ever reaches global memory,
// and one group's sieving overlaps another's arithmetic.

#include "base/kernel.cl"
#include "trial/contract.h"
#include "trial/sieve.cl"

#if PTX && !defined(__NV_CL_C_VERSION) && !defined(__NVPTX__)
#error "PTX needs a compiler for NVIDIA's cards"  // others may crash on it, and take the process with them
#endif

// The count of i with x >= 2^i, as a constant expression for any compiler.
#define LENGTH_TO_4(x) (((x) >= 1) + ((x) >= 2) + ((x) >= 4) + ((x) >= 8))
#define LENGTH_TO_16(x) (LENGTH_TO_4(x) + LENGTH_TO_4((x) >> 4) + LENGTH_TO_4((x) >> 8) + LENGTH_TO_4((x) >> 12))
#define LENGTH_TO_32(x) (LENGTH_TO_16(x) + LENGTH_TO_16((x) >> 16))
#define BIT_LENGTH(x) (LENGTH_TO_32((ulong)(x)) + LENGTH_TO_32((ulong)(x) >> 32))

// Each arithmetic gives
//   Origin originOf(Wide base)
//   uint excess(Origin origin, uint i)   the low bits of a residue modulo q(i) that is 0 if q(i) divides 2^p - 1
#if BARRETT
#include "trial/barrett.cl"
#else
#include "trial/montgomery.cl"
#endif

typedef struct {
  uint struck[SEGMENT_WORDS];
  uint wordsTaken;
} Segment;

CHECK(sizeof(Segment) <= LOCAL_BYTES);

// Reports every survivor whose excess has none of the bits of `mask`: the factors, and a steady trickle of near misses
// by which the host knows that the arithmetic works.
KERNEL void search(global DeviceReport* restrict report, global const SievePrime* restrict primes,
                   global const uint* restrict lastMultiples, ulong baseLow, uint baseHigh, uint count, uint mask) {
  SCRATCH(Segment, segment);
  const uint me = get_local_id(0), group = get_group_id(0), start = group * SEGMENT_BITS;
  const Wide base = {baseLow, baseHigh};

  if (me == 0) { segment->wordsTaken = 0; }
  sieveSegment(segment->struck, primes, lastMultiples, base, start, count - start, me);

  // A thread takes the next word when it has used up its own, so all threads stay busy to the segment's end. The rare
  // word with no survivor costs an idle test, which is cheaper than a loop that would split the wave.
  const Origin origin = originOf(base);
  uint survivors = 0, wordStart = 0, tested = 0;
  while (true) {
    if (survivors == 0) {
      const uint word = atomic_inc(&segment->wordsTaken);
      if (word >= SEGMENT_WORDS) { break; }
      survivors = ~segment->struck[word];
      wordStart = start + 32 * word;
    }
    const bool real = survivors != 0;
    const uint bit = 31 - clz(survivors), i = wordStart + bit;
    survivors &= ~(1U << bit);
    tested += real;
    if ((excess(origin, i) & mask) == 0 && real) { report->hits[atomic_inc(&report->hitCount) % MAX_HITS] = i; }
  }
  atomic_add(&report->tested[group], tested);
}
