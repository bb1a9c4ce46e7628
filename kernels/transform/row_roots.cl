// A row's twiddles. Each is the product of a root that all rows share and a *factor* that depends on the row. A row's
// factors are its first-stage roots, one for each power of each inner stage, and those of the last stage's powers 1, 2
// and 4.

#define ROW_FACTORS_BEFORE(s) \
  (POWERS(RADIX(ROW, 0)) + POWERS(RADIX_BEFORE(ROW, 1, s)) + POWERS(RADIX_BEFORE(ROW, 2, s)))
#define ROW_FACTORS (ROW_FACTORS_BEFORE(STAGES(ROW) - 1) + 3)
#define ROW_TABLE_ENTRIES (ROOT_COPIES * (INNER_ROOTS(ROW) > ROW_FACTORS ? INNER_ROOTS(ROW) : ROW_FACTORS))

// A work-group makes these tables in local memory. For a bare row the host has made them.
typedef struct {
  Elem factors[ROOT_COPIES * ROW_FACTORS];
  Elem inner[ROOT_COPIES * (INNER_ROOTS(ROW) + !INNER_ROOTS(ROW))];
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
  return PART(roots, ROW_FACTORS_AT) + ROOT_COPIES * ROW_FACTORS * row;
}

// What a thread needs for its i-th entries of those two tables.
typedef struct {
  Elem factor, shared, sharedFactor;
} RootSources;

INLINE RootSources loadRootSources(global const char* roots, uint row, uint i) {
  global const Elem* factors = rowFactors(roots, row);
  RootSources sources;
  if (i < ROOT_COPIES * ROW_FACTORS) sources.factor = factors[i];
  if (i < ROOT_COPIES * INNER_ROOTS(ROW)) {
    const uint root = i / ROOT_COPIES, second = INNER_ROOTS_BEFORE(ROW, 2);
    const uint factor = STAGES(ROW) < 4 || root < second ? ROW_FACTORS_BEFORE(1) + root / BLOCKS(ROW, 1)
                                                         : ROW_FACTORS_BEFORE(2) + (root - second) / BLOCKS(ROW, 2);
    sources.shared = PART(roots, ROW_ROOTS_AT)[i];
    sources.sharedFactor = factors[ROOT_COPIES * factor + i % ROOT_COPIES];
  }
  return sources;
}

// The first stage's roots serve only its inverse from here, so they take on ROW_SCALE.
INLINE void storeRowRoots(local RowRoots* to, RootSources sources, uint i) {
  if (ROW_SCALE != ONE && i < ROOT_COPIES * ROW_FACTORS_BEFORE(1))
    sources.factor = scaleRoot(sources.factor, ROW_SCALE);
  if (i < ROOT_COPIES * ROW_FACTORS) to->factors[i] = sources.factor;
  if (i < ROOT_COPIES * INNER_ROOTS(ROW)) to->inner[i] = asRoot(shiftRoot(sources.shared, sources.sharedFactor));
}

// The roots of a last-stage block that all rows share: the powers 1, 2 and 4.
typedef struct {
  Elem of[3][ROOT_COPIES];
} BlockRoots;

INLINE BlockRoots loadBlockRoots(global const char* roots, uint block) {
  global const Elem* first = PART(roots, ROW_ROOTS_AT) + ROOT_COPIES * (INNER_ROOTS(ROW) + block);
  BlockRoots shared;
  EACH(bit, 3) {
    EACH(copy, ROOT_COPIES) shared.of[bit][copy] = first[ROOT_COPIES * bit * LAST_BLOCKS(ROW) + copy];
  }
  return shared;
}

// Makes the table of a last-stage block, and returns its root.
INLINE Elem lastRowRoots(Elem* table, ROW_TABLE const RowRoots* ours, BlockRoots shared) {
  Elem w[ROOT_COPIES][5];
  EACH(copy, ROOT_COPIES) {
    EACH(bit, 3) {
      if (1 << bit >= PAIRS) continue;
      w[copy][1 << bit] = shiftRoot(shared.of[bit][copy], ours->factors[ROOT_COPIES * (ROW_FACTORS - 3 + bit) + copy]);
    }
    if (PAIRS == 8) w[copy][3] = twiddleSum(w[copy][1], asRoot(w[copy][2]));
    EACH(i, POWERS(PAIRS)) table[ROOT_COPIES * i + copy] = asRoot(w[copy][i + 1]);
  }
  return w[0][1];
}

// The pairFactor of one cell of a prepared row, from the tables in device memory alone.
INLINE Elem pairFactorAt(global const char* roots, uint row, uint cell) {
  const Elem shared = PART(roots, ROW_ROOTS_AT)[ROOT_COPIES * (INNER_ROOTS(ROW) + cell % LAST_BLOCKS(ROW))];
  const Elem factor = rowFactors(roots, row)[ROOT_COPIES * (ROW_FACTORS - 3)];
  return pairFactor(shiftRoot(shared, factor), cell / LAST_BLOCKS(ROW));
}
