// Convolutions across the slots of a slab, without leaving the prepared form: a kernel for each ring.
//
// The product of two registers is bilinear in their *pairs* (transform/pointwise.cl), and pairs of different
// frequencies never meet. So a sum of products is, for each pair alone, a convolution along the slots:
//
//              pairs -->
//   slot 0     . . . . a a . . . .      A work-group takes a few adjacent pairs out of every slot.
//   slot 1     . . . . a a . . . .      It transforms both lists along the slots in local memory, multiplies them,
//   slot 2     . . . . b b . . . .      transforms back, and stores the sums where the same pairs belong.
//   slot 3     . . . . b b . . . .

#include "rings.cl"
#include "poly/job.h"

// A slab may be larger than the largest buffer.
#define EACH_BUFFER(apply) apply(0) apply(1) apply(2) apply(3) apply(4) apply(5) apply(6) apply(7)
#define BUFFER_PARAMETER(k) global char *buffer##k,
#define BUFFER_ARGUMENT(k) buffer##k,

INLINE global char* slotAddress(EACH_BUFFER(BUFFER_PARAMETER) const Convolution* job, DeviceSlots slots, uint i) {
  const uint index = abs(slots.start + (int)i);
  const uint number = slots.base + (index < slots.period ? index : index - slots.period);
  global char* buffer = buffer0;
  uint before = 0;
#define TRY_BUFFER(k)                                     \
  if (k < BUFFERS && number >= k * job->slotsPerBuffer) { \
    buffer = buffer##k;                                   \
    before = k * job->slotsPerBuffer;                     \
  }
  EACH_BUFFER(TRY_BUFFER)
  return buffer + (number - before) * job->slotBytes;
}

typedef struct {
  uint row, cell;
} PairPlace;

// Pairs are numbered in the order of device memory, so that the groups that run at once share few pages of each slot.
#define ALL_PAIRS (ROW_PAIRS * MIDDLE_LENGTH * ROW_LENGTH)
#define ADJACENT_PAIRS ((RUN * TILE | ROW_LENGTH) & -(RUN * TILE | ROW_LENGTH))
INLINE PairPlace placeOfPair(uint pair) {
  const uint rowPair = pair / ADJACENT_PAIRS % ROW_PAIRS;
  const uint along = pair / ADJACENT_PAIRS / ROW_PAIRS * ADJACENT_PAIRS + pair % ADJACENT_PAIRS;
  return (PairPlace){rowPair * MIDDLE_LENGTH + along / ROW_LENGTH, along % ROW_LENGTH};
}

// A thread stays with one of its work-group's 2^pairBits pairs, which it shares with the other members of its crew.
typedef struct {
  uint pair, pairBits;
  uint member, members;
} Crew;

// The exclusive or spreads the final stage's blocks over the banks.
INLINE uint cellOf(Crew crew, uint position) {
  return ((position ^ position / 8 % MAX_RADIX) << crew.pairBits) + crew.pair;
}

INLINE uint radixAcross(const Convolution* job, uint stage) { return job->radices >> 4 * stage & 15; }

#define LOADS_AT_ONCE 8

#define Across IN_RING(Across)
#define stageAcross IN_RING(stageAcross)
#define anyStageAcross IN_RING(anyStageAcross)

#if HAS_f64
#define RING f64
#include "poly/across.cl"
#endif

#if HAS_f32
#define RING f32
#include "poly/across.cl"
#endif

#if HAS_m31
#define RING m31
#include "poly/across.cl"
#endif

#if HAS_m61
#define RING m61
#include "poly/across.cl"
#endif
