// What a work-group does to its columns: the inverse transform down to words, and the way back. All rings go together.

#include "carry/place.cl"
#include "carry/combine.cl"
#include "carry/chain.cl"

#define COLUMN_MEMBER(r) r##_ColumnScratch r;
typedef struct {
  EACH_RING(COLUMN_MEMBER)
  Place places[CHAIN];
  uint ticket;
} Columns;

// The arguments that all column kernels begin with.
#define COLUMN_PARAMETERS                                                                        \
  global char* data, global const char* restrict roots, global const Places* restrict places,    \
      volatile global Carry* slots, global Status* status, WordSize size
#define COLUMN_ARGUMENTS data, roots, places, slots, status, size

#define PLACE(item, leg, k) joinPlaces(joinPlaces(places->items[item], scratch->places[k]), places->legs[leg])
#define DECLARE_LEGS(r) r##_Elem r##_legs[LEGS];

// Fills the tables in local memory and, `fromData`, runs the inverse transform but for its first stage.
INLINE void openColumns(local Columns* scratch, COLUMN_PARAMETERS, uint group, uint me, bool fromData) {
  Place mine = places->columns[group * CHAIN + me % CHAIN];
#define INVERSE_LAST(r) r##_lastColumnStage(&scratch->r, data, roots, group, me, true);
  if (fromData) { EACH_RING(INVERSE_LAST) }
#define COPY_ROOTS(r) r##_copyColumnRoots(&scratch->r, roots, me);
  EACH_RING(COPY_ROOTS)
  if (me < CHAIN) scratch->places[me] = mine;
  BARRIER();
  if (!fromData) return;

#define PREFETCH(r) r##_prefetchColumns(data, group + COLUMN_AHEAD, me);
  if (COLUMN_AHEAD && group + COLUMN_AHEAD < COLUMN_GROUPS) { EACH_RING(PREFETCH) }
#define INVERSE_INNER(r) r##_innerStage(COLUMN, s, scratch->r.cells, scratch->r.roots, me, true);
  INNER_STAGES_BACK(COLUMN, s, EACH_RING(INVERSE_INNER) BARRIER())
}

// The forward transform after its first stage.
INLINE void closeColumns(local Columns* scratch, COLUMN_PARAMETERS, uint group, uint me) {
  BARRIER();
#define FORWARD_INNER(r) r##_innerStage(COLUMN, s, scratch->r.cells, scratch->r.roots, me, false);
  INNER_STAGES(COLUMN, s, EACH_RING(FORWARD_INNER) BARRIER())
#define FORWARD_LAST(r) r##_lastColumnStage(&scratch->r, data, roots, group, me, false);
  EACH_RING(FORWARD_LAST)
}

// Ends the inverse transform and carries along the item's chains. With a step, it applies that and reports round-off.
INLINE void takeWords(local Columns* scratch, COLUMN_PARAMETERS, uint group, uint item, const Step* step,
                      Word words[LEGS][CHAIN], Carry* carries) {
  uint known = step ? status->roundOff : 0, worst = 0;
  EACH(leg, LEGS) carries[leg] = 0;
  EACH(column, COLUMNS) {
    EACH_RING(DECLARE_LEGS)
#define INVERSE_FIRST(r) r##_firstColumnStage(&scratch->r, r##_legs, column, item, true);
    EACH_RING(INVERSE_FIRST)
    EACH(leg, LEGS) EACH(part, 2) {
      const int k = 2 * column + part;
      Place place = PLACE(item, leg, k);
#define RESIDUE(r) part ? r##_legs[leg].y : r##_legs[leg].x,
      float roundOff;
      Coefficient c = combine((Residues){EACH_RING(RESIDUE)}, place, &roundOff);
      if (step) {
        worst = max(worst, as_uint(roundOff));
        c.low *= step->factor, c.high *= step->factor;
        if (step->addendWord - wordIndex(group, item, 0, 0) == wordIndex(0, 0, leg, k)) c.low += step->addend;
      }
      words[leg][k] = splitWord(c, carries + leg, bitsAt(place, size));
    }
  }
  if (worst > known) atomic_max(&status->roundOff, worst);
}

// Weighs the item's words and begins the forward transform, `withCarries` from the previous group. The columns that
// those do not reach go first, which gives them time to arrive.
INLINE void putWords(local Columns* scratch, COLUMN_PARAMETERS, uint group, uint item, Word words[LEGS][CHAIN], bool withCarries) {
  EACH(back, COLUMNS) {
    const int column = COLUMNS - 1 - back;
    if (withCarries && column == SPREAD / 2) {
      Carry carries[LEGS];
      receiveCarries(slots, carries, group, item, status);
      EACH(leg, LEGS) {
        EACH(k, SPREAD) words[leg][k] = splitWord((Coefficient){words[leg][k], 0}, carries + leg, bitsAt(PLACE(item, leg, k), size));
        words[leg][SPREAD] += (Word)carries[leg];
      }
    }
    EACH_RING(DECLARE_LEGS)
    EACH(leg, LEGS) {
      Place even = PLACE(item, leg, 2 * column), odd = PLACE(item, leg, 2 * column + 1);
#define WEIGH(r) r##_legs[leg] = (r##_Elem)(r##_weigh(words[leg][2 * column], even.r), r##_weigh(words[leg][2 * column + 1], odd.r));
      EACH_RING(WEIGH)
    }
#define FORWARD_FIRST(r) r##_firstColumnStage(&scratch->r, r##_legs, column, item, false);
    EACH_RING(FORWARD_FIRST)
  }
}

// The fused pass, in COLUMN_GROUPS + 1 turns. Turn 0 only sends carries; the last turn does its columns again, when
// the carries that wrap around are known.
INLINE void carryColumns(local Columns* scratch, COLUMN_PARAMETERS, uint turn, uint me, const Step* step) {
  const uint group = turn < COLUMN_GROUPS ? turn : 0;
  volatile global Carry* firstTurnHasRead = slots + COLUMN_GROUPS * COLUMN_LENGTH;
  openColumns(scratch, COLUMN_ARGUMENTS, group, me, true);
  if (me == 0 && turn == 0) *firstTurnHasRead = 0;
  if (me == 0 && turn == COLUMN_GROUPS) {
    for (uint spins = 0; *firstTurnHasRead == NO_CARRY && keepWaiting(&spins, status);) {}
    *firstTurnHasRead = NO_CARRY;
  }
  SHARE(item, me, ITEMS) {
    Word words[LEGS][CHAIN];
    Carry carries[LEGS];
    takeWords(scratch, COLUMN_ARGUMENTS, group, item, step, words, carries);
    if (turn < COLUMN_GROUPS) sendCarries(slots, carries, group, item);
    if (turn) putWords(scratch, COLUMN_ARGUMENTS, group, fresh(item), words, true);
  }
  if (turn) closeColumns(scratch, COLUMN_ARGUMENTS, group, fresh(me));
}
