// Builds the transform once for each ring of the plan's arithmetic. Every pass begins with this file.

#include "base/contract.h"
#include "base/kernel.cl"
#include "base/geometry.cl"
#include "base/vendor.cl"
#include "base/upset.h"
#include "ring/names.cl"
#include "transform/names.cl"

typedef WORD Word;

// Between two stages whose items are dealt by wave, and make the same `parts`, which do not meet. If each wave has the
// same whole parts in both, it reads only what it wrote, and needs no barrier with other waves.
INLINE void barrierBetween(int items, int nextItems, int parts) {
  if (TEAM == WAVE && TEAM_ITEMS(items) % (items / parts) == 0 &&
      TEAM_ITEMS(items) * nextItems == TEAM_ITEMS(nextItems) * items) {
    WAVE_BARRIER();
  } else {
    BARRIER();
  }
}

// The length of a list of rings is `0 EACH_RING(COUNT_RING)`.
#define COUNT_RING(r) +1

// A register of a batch holds its residues, the *lanes*, one after the other.
#define ELEM_BYTES(r) +sizeof(r##_Elem)
#define LANE_VALUES (STORED_PAIRS * COLUMN_GROUPS * TILE)
#define LANE_BYTES ((ulong)LANE_VALUES * (0 EACH_RING(ELEM_BYTES)))

// FP64 alone waits for memory more than it computes, and has registers to spare for loading small tables early.
#define LOADS_EARLY (PTX && HAS_f64 && !HAS_m31)

// Such a kernel has a loop over its jobs. A value that only some threads set would count as alive throughout that loop,
// and spill, so there it starts as zero.
#ifdef JOB
#define RUNS_ANY_JOB (JOB & (JOB - 1))
#else
#define RUNS_ANY_JOB 0
#endif

// A work-group's part of a row pass. Its input is from + other, or from - other, and MULTIPLY's factor is y - z;
// `other` and z may be null. PREPARE stores in `kept`.
typedef struct {
  global char* to;
  global const char *from, *roots, *y, *z;
  uint row;
  global char* kept;
  global const char* other;
  bool subtracts;
  void* ahead;  // set by transformRows; see LOADED_AHEAD in row.cl
} RowWork;

// The rings count from 0. The last is the heaviest.
#define RING_NUMBER(r) r##_NUMBER,
enum { EACH_RING(RING_NUMBER) RING_COUNT };

// In row_group.cl, as they may concern another ring than the one at work.
#ifdef JOB
INLINE void prefetchRowAhead(RowWork work, int ring, uint me);
INLINE void loadRingAhead(RowWork work, int ring, int quarter, uint me);
#endif

#if HAS_f64
#define RING f64
#define RING_BYTES 16
#define REAL double
#define REAL2 double2
#define AS_ELEM as_double2
#include "ring/float.cl"
#include "transform/all.cl"
#endif

#if HAS_f32
#define RING f32
#define RING_BYTES 8
#define REAL float
#define REAL2 float2
#define AS_ELEM as_float2
#include "ring/float.cl"
#include "transform/all.cl"
#endif

#if HAS_m31
#define RING m31
#define RING_BYTES 8
#define RING_BITS 31
#define AS_ELEM as_uint2
#include "ring/m31.cl"
#include "ring/finite.cl"
#include "transform/all.cl"
#endif

#if HAS_m61
#define RING m61
#define RING_BYTES 16
#define RING_BITS 61
#define AS_ELEM as_long2
#include "ring/m61.cl"
#include "ring/finite.cl"
#include "transform/all.cl"
#endif
