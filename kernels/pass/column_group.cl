// A work-group's columns, and their transforms but for the first stage, which column_words.cl joins to the carry.
//
// The carry needs all rings at once. The *local* rings lie in local memory then. *Held* ones, if the plan has any, use
// the same memory before and after them and wait in registers meanwhile, so that more work-groups fit on a unit.

#include "base/wait.cl"
#include "carry/place.cl"
#include "carry/combine.cl"
#include "carry/split.cl"
#include "carry/link.cl"

#define CELLS_MEMBER(r) r##_ColumnCells r;
#define ROOTS_MEMBER(r) r##_ColumnRoots r;
#define HAS_HELD_RINGS (0 EACH_HELD_RING(COUNT_RING) > 0)
typedef struct {
  union {
    struct {
      EACH_LOCAL_RING(CELLS_MEMBER)
    };
#if HAS_HELD_RINGS
    struct {
      EACH_HELD_RING(CELLS_MEMBER)
    };
#endif
    uint ticket;  // before any of them
  } cells;
#if !COLUMN_BARE
  struct {
    EACH_RING(ROOTS_MEMBER)
  } roots;
  Place places[SPAN];
#endif
} ColumnScratch;
CHECK(sizeof(ColumnScratch) <= LOCAL_BYTES);
CHECK(!HAS_HELD_RINGS || ITEMS <= THREADS);

// A thread's first-stage butterflies.
#define LEGS_MEMBER(r) r##_Elem r[COLUMNS][LEGS];
typedef struct {
  EACH_RING(LEGS_MEMBER)
} Legs;

// See carry/checksum.cl.
#if CHECKED
#define CHECKSUM_PARAMETERS \
  , global int *ledger, global const struct Factors *restrict factors, struct LegFactors legFactors
#define CHECKSUM_ARGUMENTS ledger, factors, &legFactors
#else
#define CHECKSUM_PARAMETERS
#define CHECKSUM_ARGUMENTS
#endif

// Every column kernel begins with these parameters, and gathers them in a ColumnWork.
#define COLUMN_PARAMETERS                                                                                        \
  global char *data, global const char *restrict roots, global const Places *restrict places, global char *link, \
      global Status *status, LegPlaces legPlaces CHECKSUM_PARAMETERS
#define LANE_WORK(scratch, lanes, lane, nthLink)                                 \
  ((ColumnWork){scratch, (lanes) + (lane)*LANE_BYTES, roots, places, &legPlaces, \
                linkIn(link + (ulong)(nthLink)*LINK_BYTES(COLUMN_GROUPS, LEGS, ITEMS), status), CHECKSUM_ARGUMENTS})
#define COLUMN_WORK(scratch) LANE_WORK(scratch, data, 0, 0)
typedef struct {
  local ColumnScratch* scratch;
  global char* data;
  global const char* roots;
  global const Places* places;
  const LegPlaces* legPlaces;
  Link link;
  global int* ledger;
  global const struct Factors* factors;
  const struct LegFactors* legFactors;
  uint group;  // set by openColumns
} ColumnWork;

#if COLUMN_BARE
#define COLUMN_ROOTS(work, r) ((global const r##_ColumnRoots*)(work.roots + r##_COLUMN_ROOTS_AT))
#define SPAN_PLACES(work) (work.places->columns + work.group * SPAN)
#else
#define COLUMN_ROOTS(work, r) (&work.scratch->roots.r)
#define SPAN_PLACES(work) work.scratch->places
#endif

// The steps below apply to the held rings or to the local ones.
#define EACH_RING_THAT_IS(held, step) \
  if (held) {                         \
    EACH_HELD_RING(step)              \
  } else {                            \
    EACH_LOCAL_RING(step)             \
  }

INLINE void lastColumnStages(ColumnWork work, bool held, uint me, bool inverse) {
  SHARE(item, me, LAST_COLUMN_ITEMS) {
    const ColumnBlock block = columnBlock(work.group, item);
#define STEP(r)                                                                           \
  if (inverse) r##_loadColumnBlock(&work.scratch->cells.r, work.data, work.roots, block); \
  if (!inverse) r##_storeColumnBlock(&work.scratch->cells.r, work.data, work.roots, block);
    EACH_RING_THAT_IS(held, STEP)
#undef STEP
  }
}

// Between the inner stage s and the one before it.
INLINE void columnStageBarrier(int s) {
  const int values = COLUMNS * COLUMN_LENGTH, items = values / RADIX(COLUMN, s);
  if (COLUMN_PLANES == 1 || (s == 1 && (TWIST || ITEMS > THREADS))) {
    BARRIER();
  } else if (s == 1) {
    barrierBetween(ITEMS, items, COLUMN_PLANES);
  } else {
    barrierBetween(values / RADIX(COLUMN, 1), items, COLUMN_LINES * BLOCKS(COLUMN, 1));
  }
}

// From the first stage to the last or back, with every barrier between them. For local rings the one beside the last
// stage also orders the mailboxes.
INLINE void innerColumnStages(ColumnWork work, bool held, uint me, bool inverse) {
#define STEP(r) r##_innerColumnStage(s, &work.scratch->cells.r, COLUMN_ROOTS(work, r), me, inverse);
  if (!inverse) {
    UPSET_LOCAL(COLUMN_LOCAL, work.roots, work.scratch);
    INNER_STAGES(COLUMN, s, columnStageBarrier(s); EACH_RING_THAT_IS(held, STEP))
  }
  if (held) BARRIER();
  if (!held) GLOBAL_BARRIER();
  if (inverse) {
    UPSET_LOCAL(COLUMN_LOCAL, work.roots, work.scratch);
    INNER_STAGES_BACK(COLUMN, s, EACH_RING_THAT_IS(held, STEP) columnStageBarrier(s))
  }
#undef STEP
}

INLINE void moveLegs(ColumnWork work, bool held, Legs* legs, int column, uint item, bool toCells) {
  const uint shift = (work.group * COLUMNS + column) * TWIST % ODD, plane = planeOf(item);
  const uint which = (plane + shift - (TWIST && plane % ODD + shift >= ODD ? ODD : 0)) * COLUMNS + column;
#define STEP(r) r##_moveCells(COLUMN, 0, work.scratch->cells.r.of, legs->r[column], which, inPlane(item), toCells);
  EACH_RING_THAT_IS(held, STEP)
#undef STEP
}

INLINE void firstColumnStage(ColumnWork work, Legs* legs, int column, bool inverse) {
#define STEP(r)                                                                  \
  UPSET(inverse ? LEGS_TAKEN : LEGS_WEIGHED, work.roots, legs->r[column], LEGS); \
  r##_firstColumnButterfly(legs->r[column], inverse);                            \
  UPSET(inverse ? LEGS_UNROUNDED : LEGS_PUT, work.roots, legs->r[column], LEGS);
  EACH_RING(STEP)
#undef STEP
}

INLINE void prefetchColumnGroup(ColumnWork work, uint group, uint me) {
#define STEP(r) r##_prefetchColumns(work.data, group, me);
  EACH_RING(STEP)
#undef STEP
}

INLINE void prefetchRowGroup(ColumnWork work, uint row, uint me) {
#define STEP(r) r##_prefetchRow(work.data, row, me);
  EACH_RING(STEP)
#undef STEP
}

// Fills the tables in local memory and, `fromData`, begins the inverse transform. The small loads are only used after
// the large ones have been issued: a thread that waited for each in turn would hold up its whole group.
// It changes `work` in place, as NVIDIA's compiler mixes up address spaces in a struct that is returned.
INLINE void openColumns(ColumnWork* work, uint group, uint me, bool fromData) {
  work->group = group;
#if COLUMN_BARE
  if (me == 0) prefetchLine(SPAN_PLACES((*work)));
  if (fromData) lastColumnStages(*work, HAS_HELD_RINGS, me, true);
#else
  const uint pieces = SPAN * sizeof(Place) / sizeof(ulong);
  global const ulong* ours = (global const ulong*)(work->places->columns + group * SPAN);
  const ulong piece = ours[me % pieces];
#define STEP(r) const r##_Elem r##Root = r##_columnRoot(work->roots, min(me, (uint)INNER_ROOTS(COLUMN)));
  EACH_RING(STEP)
#undef STEP
  if (fromData) lastColumnStages(*work, HAS_HELD_RINGS, me, true);
  SHARE(i, me, pieces) { ((local ulong*)work->scratch->places)[i] = i == me ? piece : ours[i]; }
  SHARE(i, me, INNER_ROOTS(COLUMN)) {
#define STEP(r) work->scratch->roots.r.of[i] = LOADS_EARLY && i == me ? r##Root : r##_columnRoot(work->roots, i);
    EACH_RING(STEP)
#undef STEP
  }
#endif
}

// The rest of the inverse transform, but for its first stage.
INLINE void invertColumns(ColumnWork work, Legs* legs, uint me) {
  if (HAS_HELD_RINGS) {
    innerColumnStages(work, true, me, true);
    if (ITEMS == THREADS || me < ITEMS) {
      EACH(column, COLUMNS) moveLegs(work, true, legs, column, me, false);
    }
    BARRIER();
    me = fresh(me);
    lastColumnStages(work, false, me, true);
  }
  const uint ahead = work.group + COLUMN_AHEAD;
  if (COLUMN_AHEAD && ahead < COLUMN_GROUPS) prefetchColumnGroup(work, ahead, fresh(me));
  innerColumnStages(work, false, me, true);
}

// The forward transform after its first stage.
INLINE void closeColumns(ColumnWork work, Legs* legs, uint me, bool toData) {
  innerColumnStages(work, false, me, false);
  if (toData) lastColumnStages(work, false, me, false);
  if (HAS_HELD_RINGS) {
    me = fresh(me);
    BARRIER();
    if (ITEMS == THREADS || me < ITEMS) {
      EACH(column, COLUMNS) moveLegs(work, true, legs, column, me, true);
    }
    innerColumnStages(work, true, me, false);
    if (toData) lastColumnStages(work, true, me, false);
  }
}
