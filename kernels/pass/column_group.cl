// What a work-group does to its columns: the inverse transform down to words, and the way back.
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
#define COUNT_RING(r) +1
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
  } cells;
  struct {
    EACH_RING(ROOTS_MEMBER)
  } roots;
  Place places[SPAN];
  uint ticket;
  uint knownRoundOff;  // spares most threads an atomic operation
} ColumnScratch;
CHECK(sizeof(ColumnScratch) <= LOCAL_BYTES);
CHECK(!HAS_HELD_RINGS || ITEMS <= THREADS);

// A thread's first-stage butterflies.
#define LEGS_MEMBER(r) r##_Elem r[COLUMNS][LEGS];
typedef struct {
  EACH_RING(LEGS_MEMBER)
} Legs;

// Every column kernel begins with these parameters, and gathers them in a ColumnWork.
#define COLUMN_PARAMETERS                                                                                        \
  global char *data, global const char *restrict roots, global const Places *restrict places, global char *link, \
      global Status *status, LegPlaces legPlaces
#define COLUMN_WORK(scratch) ((ColumnWork){scratch, data, roots, places, &legPlaces, linkIn(link, status)})
typedef struct {
  local ColumnScratch* scratch;
  global char* data;
  global const char* roots;
  global const Places* places;
  const LegPlaces* legPlaces;
  Link link;
} ColumnWork;

INLINE Place placeOf(ColumnWork work, uint item, int leg, int k) {
  return joinPlaces(joinPlaces(work.places->items[item], work.scratch->places[k]), work.legPlaces->legs[leg]);
}
INLINE bool isLonger(ColumnWork work, Place place) { return place.phase < work.legPlaces->longerBelow; }

// The steps below apply to the held rings or to the local ones.
#define EACH_RING_THAT_IS(held, step) \
  if (held) {                         \
    EACH_HELD_RING(step)              \
  } else {                            \
    EACH_LOCAL_RING(step)             \
  }

INLINE void lastColumnStages(ColumnWork work, bool held, uint group, uint me, bool inverse) {
#define STEP(r) r##_lastColumnStage(&work.scratch->cells.r, work.data, work.roots, group, me, inverse);
  EACH_RING_THAT_IS(held, STEP)
#undef STEP
}

// Each stage is followed by a barrier.
INLINE void innerColumnStages(ColumnWork work, bool held, uint me, bool inverse) {
#define STEP(r) r##_innerColumnStage(s, &work.scratch->cells.r, &work.scratch->roots.r, me, inverse);
  if (inverse) {
    INNER_STAGES_BACK(COLUMN, s, EACH_RING_THAT_IS(held, STEP) BARRIER())
  } else {
    INNER_STAGES(COLUMN, s, EACH_RING_THAT_IS(held, STEP) BARRIER())
  }
#undef STEP
}

INLINE void moveLegs(ColumnWork work, bool held, Legs* legs, int column, uint item, bool toCells) {
#define STEP(r) r##_moveColumnLegs(&work.scratch->cells.r, legs->r[column], column, item, toCells);
  EACH_RING_THAT_IS(held, STEP)
#undef STEP
}

INLINE void firstColumnStage(Legs* legs, int column, bool inverse) {
#define STEP(r) r##_dft(legs->r[column], LEGS, inverse);
  EACH_RING(STEP)
#undef STEP
}

INLINE void prefetchColumnGroup(ColumnWork work, uint group, uint me) {
#define STEP(r) r##_prefetchColumns(work.data, group, me);
  EACH_RING(STEP)
#undef STEP
}

// Fills the tables in local memory and, `fromData`, begins the inverse transform. The small loads are only used after
// the large ones have been issued: a thread that waited for each in turn would hold up its whole group.
INLINE void openColumns(ColumnWork work, uint group, uint me, bool fromData) {
  const uint pieces = SPAN * sizeof(Place) / sizeof(ulong);
  global const ulong* ours = (global const ulong*)(work.places->columns + group * SPAN);
  const ulong piece = ours[me % pieces];
  const uint roundOff = WATCHED && me == 0 ? atomic_or(&work.link.status->roundOffBits, 0) : 0;
  if (fromData) lastColumnStages(work, HAS_HELD_RINGS, group, me, true);
#define STEP(r) r##_copyColumnRoots(&work.scratch->roots.r, work.roots, me);
  EACH_RING(STEP)
#undef STEP
  SHARE(i, me, pieces) { ((local ulong*)work.scratch->places)[i] = i == me ? piece : ours[i]; }
  if (WATCHED && me == 0) work.scratch->knownRoundOff = roundOff;
}

// The rest of the inverse transform, but for its first stage.
INLINE void invertColumns(ColumnWork work, Legs* legs, uint group, uint me) {
  if (HAS_HELD_RINGS) {
    BARRIER();
    innerColumnStages(work, true, me, true);
    if (ITEMS == THREADS || me < ITEMS) {
      EACH(column, COLUMNS) moveLegs(work, true, legs, column, me, false);
    }
    BARRIER();
    me = fresh(me);
    lastColumnStages(work, false, group, me, true);
  }
  GLOBAL_BARRIER();
  if (COLUMN_AHEAD && group + COLUMN_AHEAD < COLUMN_GROUPS) prefetchColumnGroup(work, group + COLUMN_AHEAD, me);
  innerColumnStages(work, false, me, true);
}

// The forward transform after its first stage.
INLINE void closeColumns(ColumnWork work, Legs* legs, uint group, uint me, bool toData) {
  GLOBAL_BARRIER();
  innerColumnStages(work, false, me, false);
  if (toData) lastColumnStages(work, false, group, me, false);
  if (HAS_HELD_RINGS) {
    me = fresh(me);
    BARRIER();
    if (ITEMS == THREADS || me < ITEMS) {
      EACH(column, COLUMNS) moveLegs(work, true, legs, column, me, true);
    }
    BARRIER();
    innerColumnStages(work, true, me, false);
    if (toData) lastColumnStages(work, true, group, me, false);
  }
}

// Ends the inverse transform and carries along the item's spans. A SCALED kernel applies the step's factor; one that is
// also WATCHED adds its addend, and reports round-off.
INLINE void takeWords(ColumnWork work, Legs* legs, uint group, uint item, DeviceStep step, Word words[LEGS][SPAN],
                      Carry* carries) {
  uint worst = 0;
  EACH(leg, LEGS) carries[leg] = 0;
  EACH(column, COLUMNS) {
    moveLegs(work, false, legs, column, item, false);
    firstColumnStage(legs, column, true);
    EACH(i, 2 * LEGS) {
      const int leg = i / 2, imaginary = i % 2, k = 2 * column + imaginary;
      const Place place = placeOf(work, item, leg, k);
#define RESIDUE(r) imaginary ? legs->r[column][leg].y : legs->r[column][leg].x,
      float roundOff;
      Coefficient c = combine((Residues) { EACH_RING(RESIDUE) }, place, &roundOff);
#undef RESIDUE
      worst = max(worst, as_uint(roundOff));
      if (SCALED) c = (Coefficient){c.low * step.factor, c.high * step.factor};
      words[leg][k] = splitWord(c, carries + leg, isLonger(work, place));
    }
  }
  if (WATCHED && worst > work.scratch->knownRoundOff) atomic_max(&work.link.status->roundOffBits, worst);
  if (WATCHED && step.addendAt / SPAN % COLUMN_GROUPS == group) {  // one word two bits too long does no harm
    EACH(i, LEGS * SPAN) {
      if (step.addendAt == wordPosition(group, item, i / SPAN, i % SPAN))
        words[i / SPAN][i % SPAN] += (Word)step.addend;
    }
  }
}

// Adds the carries of the group before. What is left after SPREAD words is small, and the next word keeps it.
INLINE void spreadCarries(ColumnWork work, uint group, uint item, Word words[LEGS][SPAN]) {
  Carry carries[LEGS];
  receiveCarries(work.link, carries, group, item);
  EACH(leg, LEGS) {
    EACH(k, SPREAD) {
      words[leg][k] =
          splitWord((Coefficient){words[leg][k], 0}, carries + leg, isLonger(work, placeOf(work, item, leg, k)));
    }
    words[leg][SPREAD] += (Word)carries[leg];
  }
}

// Weighs the item's words and begins the forward transform, `withCarries` from the previous group. The columns that
// those do not reach go first, which gives them time to arrive.
INLINE void putWords(ColumnWork work, Legs* legs, uint group, uint item, Word words[LEGS][SPAN], bool withCarries) {
  EACH(back, COLUMNS) {
    const int column = COLUMNS - 1 - back;
    if (withCarries && column == SPREAD / 2) spreadCarries(work, group, item, words);
    EACH(leg, LEGS) {
      const Place even = placeOf(work, item, leg, 2 * column), odd = placeOf(work, item, leg, 2 * column + 1);
#define WEIGH(r)         \
  legs->r[column][leg] = \
      (r##_Elem)(r##_weigh(words[leg][2 * column], even.r), r##_weigh(words[leg][2 * column + 1], odd.r));
      EACH_RING(WEIGH)
#undef WEIGH
    }
    firstColumnStage(legs, column, false);
    moveLegs(work, false, legs, column, item, true);
  }
}
