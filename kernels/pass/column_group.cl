// What a work-group does to its columns: the inverse transform down to words, and the way back. All rings go together.

#include "carry/place.cl"
#include "carry/combine.cl"
#include "carry/chain.cl"

#define COLUMN_MEMBER(r) r##_ColumnScratch r;
typedef struct {
  EACH_RING(COLUMN_MEMBER)
  Place places[CHAIN];
  uint ticket;
  uint knownRoundOff;  // spares most threads an atomic operation
} Columns;

// The arguments that all column kernels begin with, and the same as the functions below take them.
#define COLUMN_BUFFERS                                                                                             \
  global char* data, global const char* restrict roots, global const Places* restrict places, global Carry* slots, \
      global Status* status
#define KERNEL_PARAMETERS COLUMN_BUFFERS, Layout layout
#define KERNEL_ARGUMENTS data, roots, places, slots, status, &layout
#define COLUMN_PARAMETERS COLUMN_BUFFERS, const Layout* layout
#define COLUMN_ARGUMENTS data, roots, places, slots, status, layout

#define PLACE(layout, item, leg, k) joinPlaces(joinPlaces(places->items[item], scratch->places[k]), (layout)->legs[leg])
#define DECLARE_LEGS(r) r##_Elem r##_legs[LEGS];

// Fills the tables in local memory and, `fromData`, begins the inverse transform. The small loads are only used after
// the large ones have been issued: a thread that waited for each in turn would hold up its whole group.
INLINE void openColumns(local Columns* scratch, COLUMN_PARAMETERS, uint group, uint me, bool fromData) {
  const uint pieces = CHAIN * sizeof(Place) / sizeof(ulong);
  global const ulong* ours = (global const ulong*)(places->columns + group * CHAIN);
  const ulong piece = ours[me % pieces];
  const uint roundOff = WATCHED && me == 0 ? atomic_or(&status->roundOff, 0) : 0;
#define INVERSE_LAST(r) r##_lastColumnStage(&scratch->r, data, roots, group, me, true);
  if (fromData) { EACH_RING(INVERSE_LAST) }
#define COPY_ROOTS(r) r##_copyColumnRoots(&scratch->r, roots, me);
  EACH_RING(COPY_ROOTS)
  SHARE(i, me, pieces) ((local ulong*)scratch->places)[i] = round ? ours[i] : piece;
  if (WATCHED && me == 0) scratch->knownRoundOff = roundOff;
}

// The rest of the inverse transform, but for its first stage.
INLINE void invertColumns(local Columns* scratch, COLUMN_PARAMETERS, uint group, uint me) {
  BARRIER();
#define PREFETCH(r) r##_prefetchColumns(data, group + COLUMN_AHEAD, me);
  if (COLUMN_AHEAD && group + COLUMN_AHEAD < COLUMN_GROUPS) { EACH_RING(PREFETCH) }
#define INVERSE_INNER(r) r##_innerStage(COLUMN, s, scratch->r.cells, scratch->r.roots, me, true);
  INNER_STAGES_BACK(COLUMN, s, EACH_RING(INVERSE_INNER) BARRIER())
}

// The forward transform after its first stage.
INLINE void closeColumns(local Columns* scratch, COLUMN_PARAMETERS, uint group, uint me, bool toData) {
  BARRIER();
#define FORWARD_INNER(r) r##_innerStage(COLUMN, s, scratch->r.cells, scratch->r.roots, me, false);
  INNER_STAGES(COLUMN, s, EACH_RING(FORWARD_INNER) BARRIER())
#define FORWARD_LAST(r) r##_lastColumnStage(&scratch->r, data, roots, group, me, false);
  if (toData) { EACH_RING(FORWARD_LAST) }
}

// Ends the inverse transform and carries along the item's chains. A SCALED kernel applies the step's
// factor; one that is also WATCHED adds its addend, and reports round-off.
INLINE void takeWords(local Columns* scratch, COLUMN_PARAMETERS, uint group, uint item, Step step,
                      Word words[LEGS][CHAIN], Carry* carries) {
  uint worst = 0;
  EACH(leg, LEGS) carries[leg] = 0;
  EACH(column, COLUMNS) {
    EACH_RING(DECLARE_LEGS)
#define INVERSE_FIRST(r) r##_firstColumnStage(&scratch->r, r##_legs, column, item, true);
    EACH_RING(INVERSE_FIRST)
    EACH(leg, LEGS) EACH(part, 2) {
      const int k = 2 * column + part;
      Place place = PLACE(layout, item, leg, k);
#define RESIDUE(r) part ? r##_legs[leg].y : r##_legs[leg].x,
      float roundOff;
      Coefficient c = combine((Residues){EACH_RING(RESIDUE)}, place, &roundOff);
      worst = max(worst, as_uint(roundOff));
      if (SCALED) c.low *= step.factor, c.high *= step.factor;
      words[leg][k] = splitWord(c, carries + leg, bitsAt(place, layout));
    }
  }
  if (WATCHED && worst > scratch->knownRoundOff) atomic_max(&status->roundOff, worst);
  if (WATCHED && step.addendAt / CHAIN % COLUMN_GROUPS == group) {  // one word two bits too long does no harm
    EACH(leg, LEGS)
      EACH(k, CHAIN)
        if (step.addendAt == wordPosition(group, item, leg, k)) words[leg][k] += (Word)step.addend;
  }
}

// Weighs the item's words and begins the forward transform, `withCarries` from the previous group. The columns that
// those do not reach go first, which gives them time to arrive.
INLINE void putWords(local Columns* scratch, COLUMN_PARAMETERS, uint group, uint item, Word words[LEGS][CHAIN],
                     bool withCarries) {
  EACH(back, COLUMNS) {
    const int column = COLUMNS - 1 - back;
    if (withCarries && column == SPREAD / 2) {
      Carry carries[LEGS];
      receiveCarries(slots, carries, group, item, status);
      EACH(leg, LEGS) {
        EACH(k, SPREAD)
          words[leg][k] =
              splitWord((Coefficient){words[leg][k], 0}, carries + leg, bitsAt(PLACE(layout, item, leg, k), layout));
        words[leg][SPREAD] += (Word)carries[leg];
      }
    }
    EACH_RING(DECLARE_LEGS)
    EACH(leg, LEGS) {
      Place even = PLACE(layout, item, leg, 2 * column), odd = PLACE(layout, item, leg, 2 * column + 1);
#define WEIGH(r) \
  r##_legs[leg] = (r##_Elem)(r##_weigh(words[leg][2 * column], even.r), r##_weigh(words[leg][2 * column + 1], odd.r));
      EACH_RING(WEIGH)
    }
#define FORWARD_FIRST(r) r##_firstColumnStage(&scratch->r, r##_legs, column, item, false);
    EACH_RING(FORWARD_FIRST)
  }
}
