// A row's twiddles. Each is the product of a root that all rows share and a *factor* that depends on the row. A row's
// factors are its first-stage roots, one for each power of each inner stage, and those of the last stage's powers 1, 2
// and 4. The product needs the root of x, which a TWIST makes another than that of y, with a factor of its own.

#define ROW_FACTORS_BEFORE(s) \
  (POWERS(RADIX(ROW, 0)) + POWERS(RADIX_BEFORE(ROW, 1, s)) + POWERS(RADIX_BEFORE(ROW, 2, s)))
#define LAST_FACTORS ROW_FACTORS_BEFORE(STAGES(ROW) - 1)
#define PRODUCT_FACTOR (LAST_FACTORS + (TWIST ? 3 : 0))
#define ROW_FACTORS (LAST_FACTORS + (TWIST ? 4 : 3))
#define ROW_TABLE_ENTRIES (INNER_ROOTS(ROW) > ROW_FACTORS ? INNER_ROOTS(ROW) : ROW_FACTORS)

// A work-group makes these tables in local memory. For a bare row the host has made them.
typedef struct {
  Elem factors[ROW_FACTORS];
  Elem inner[INNER_ROOTS(ROW) + !INNER_ROOTS(ROW)];
} RowRoots;
#if ROW_BARE
#define ROW_TABLE global
#else
#define ROW_TABLE local
#endif

INLINE global const RowRoots* storedRowRoots(global const char* roots, uint row) {
  return (global const RowRoots*)(roots + ROW_TABLES_AT) + row;
}

INLINE global const Elem* rowFactors(global const char* roots, uint row) {
  return PART(roots, ROW_FACTORS_AT) + ROW_FACTORS * row;
}

// What a thread needs for its i-th entries of those two tables.
typedef struct {
  Elem factor, shared, sharedFactor;
} RootSources;

INLINE RootSources loadRootSources(global const char* roots, uint row, uint i) {
  global const Elem* factors = rowFactors(roots, row);
  RootSources sources;
  if (RUNS_ANY_JOB) sources = (RootSources){0};
  if (i < ROW_FACTORS) sources.factor = factors[i];
  if (i < INNER_ROOTS(ROW)) {
    const uint second = INNER_ROOTS_BEFORE(ROW, 2);
    const uint factor = STAGES(ROW) < 4 || i < second ? ROW_FACTORS_BEFORE(1) + i / BLOCKS(ROW, 1)
                                                      : ROW_FACTORS_BEFORE(2) + (i - second) / BLOCKS(ROW, 2);
    sources.shared = PART(roots, ROW_ROOTS_AT)[i];
    sources.sharedFactor = factors[factor];
  }
  return sources;
}

// The first stage's roots serve only its inverse from here, so they take on ROW_SCALE.
INLINE void storeRowRoots(local RowRoots* to, RootSources sources, uint i) {
  if (ROW_SCALE != ONE && i < ROW_FACTORS_BEFORE(1)) sources.factor = scaleRoot(sources.factor, ROW_SCALE);
  if (i < ROW_FACTORS) to->factors[i] = sources.factor;
  if (i < INNER_ROOTS(ROW)) to->inner[i] = asRoot(shiftRoot(sources.shared, sources.sharedFactor));
}

// The roots of a last-stage block that all rows share: the powers 1, 2 and 4.
typedef struct {
  Elem of[3];
} BlockRoots;

INLINE BlockRoots loadBlockRoots(global const char* roots, uint block) {
  global const Elem* first = PART(roots, ROW_ROOTS_AT) + (INNER_ROOTS(ROW) + block);
  BlockRoots shared;
  EACH(bit, 3) shared.of[bit] = first[bit * LAST_BLOCKS(ROW)];
  return shared;
}

// Makes the table of a last-stage block, and returns the product's root.
INLINE Elem lastRowRoots(Elem* table, ROW_TABLE const RowRoots* ours, BlockRoots shared) {
  Elem w[5];
  EACH(bit, 3) {
    if (1 << bit < PAIRS) w[1 << bit] = shiftRoot(shared.of[bit], ours->factors[LAST_FACTORS + bit]);
  }
  if (PAIRS == 8) w[3] = twiddleSum(w[1], asRoot(w[2]));
  EACH(i, POWERS(PAIRS)) table[i] = asRoot(w[i + 1]);
  return TWIST ? shiftRoot(shared.of[0], ours->factors[PRODUCT_FACTOR]) : w[1];
}

// The pairFactor of one cell of a prepared row, from the tables in device memory alone.
INLINE Elem pairFactorAt(global const char* roots, uint row, uint cell) {
  const Elem shared = PART(roots, ROW_ROOTS_AT)[INNER_ROOTS(ROW) + cell % LAST_BLOCKS(ROW)];
  const Elem factor = rowFactors(roots, row)[PRODUCT_FACTOR];
  return pairFactor(shiftRoot(shared, factor), cell / LAST_BLOCKS(ROW));
}
