// What a work-group does to its row: one ring after the other, in the same local memory.

#define ROW_MEMBER(r) r##_RowScratch r;
typedef union {
  EACH_RING(ROW_MEMBER)
} RowScratches;
CHECK(sizeof(RowScratches) <= LOCAL_BYTES);
CHECK(ROW_FACTORS == HOST_ROW_FACTORS);

INLINE void transformRows(local RowScratches* scratch, RowWork work, uint me, int job) {
#define LEGS_OF(r) r##_EarlyLegs r;
  union {
    EACH_RING(LEGS_OF)
  } ahead;
  work.ahead = &ahead;
  int done = 0;
#define STEP(r)          \
  if (done++) BARRIER(); \
  r##_transformRow(&scratch->r, work, fresh(me), job);
  EACH_RING(STEP)
#undef STEP
}

INLINE void loadRingAhead(RowWork work, int ring, int quarter, uint me) {
#define STEP(r) \
  if (r##_NUMBER == ring + 1) r##_loadQuarter(work, quarter, me);
  EACH_RING(STEP)
#undef STEP
}

// With RINGS_APART a work-group has one ring of one row, and those of the heaviest ring come first.
#define ROW_GROUPS (ROW_PAIRS * MIDDLE_LENGTH)
INLINE int ringOfGroup(uint group) { return RING_COUNT - 1 - group / ROW_GROUPS; }

// Work-group g prefetches for group g + ROW_AHEAD, which with RINGS_APART may have another ring. Counting goes on into
// the groups of the column pass, unless that is a DEPENDENT launch, whose groups prefetch for themselves.
#define PREFETCHES_COLUMNS (RINGS_APART && MIDDLE_LENGTH == 1 && !DEPENDENT)
INLINE void prefetchRowAhead(RowWork work, int ring, uint me) {
  if (!ROW_AHEAD) return;
  const uint ahead = (RINGS_APART ? get_group_id(0) : work.row) + ROW_AHEAD;
  const uint row = RINGS_APART ? ahead % ROW_GROUPS : ahead;
  const int beyond = ahead - ROW_GROUPS * (RINGS_APART ? RING_COUNT : 1);
#define STEP(r)                                                                \
  if (beyond < 0 && r##_NUMBER == (RINGS_APART ? ringOfGroup(ahead) : ring)) { \
    r##_prefetchRow(work.from, row, me);                                       \
    r##_prefetchRowRoots(work.roots, row, me);                                 \
  }                                                                            \
  if (PREFETCHES_COLUMNS && (uint)beyond < COLUMN_GROUPS) r##_prefetchColumns(work.to, beyond, me);
  EACH_RING(STEP)
#undef STEP
}
