// A row and its conjugated partner: forward transform, pointwise product, inverse transform.
//
// Each root is the product of one that all rows share and a *part* that depends on the row. A row's parts are its
// first-stage roots, a part per power of each inner stage, and those of the last stage's powers 1, 2 and 4.

#define ROW_PARTS_BEFORE(s) \
  (POWERS(RADIX(ROW, 0)) + POWERS(RADIX_BEFORE(ROW, 1, s)) + POWERS(RADIX_BEFORE(ROW, 2, s)))
#define ROW_PARTS (ROW_PARTS_BEFORE(STAGES(ROW) - 1) + 3)

typedef struct {
  Elem cells[2 * LANE_SLOTS(ROW)];
  Elem roots[ROOT_COPIES * INNER_ROOTS(ROW) + 1];
  Elem parts[ROOT_COPIES * ROW_PARTS];
} RowScratch;

// What a thread needs for its i-th entries of the two tables in local memory.
typedef struct {
  Elem part, common, commonPart;
} RootSources;

#define ROW_TABLE_ENTRIES (ROOT_COPIES * (INNER_ROOTS(ROW) > ROW_PARTS ? INNER_ROOTS(ROW) : ROW_PARTS))

INLINE RootSources loadRootSources(global const char* roots, uint row, uint i) {
  global const Elem* parts = PART(roots, ROW_PARTS_AT) + ROOT_COPIES * ROW_PARTS * row;
  RootSources sources;
  if (i < ROOT_COPIES * ROW_PARTS) sources.part = parts[i];
  if (i < ROOT_COPIES * INNER_ROOTS(ROW)) {
    uint root = i / ROOT_COPIES, second = INNER_ROOTS_BEFORE(ROW, 2);
    uint part = STAGES(ROW) < 4 || root < second ? ROW_PARTS_BEFORE(1) + root / BLOCKS(ROW, 1)
                                                 : ROW_PARTS_BEFORE(2) + (root - second) / BLOCKS(ROW, 2);
    sources.common = PART(roots, ROW_ROOTS_AT)[i], sources.commonPart = parts[ROOT_COPIES * part + i % ROOT_COPIES];
  }
  return sources;
}

INLINE void storeRowRoots(local RowScratch* scratch, RootSources sources, uint i) {
  if (i < ROOT_COPIES * ROW_PARTS) scratch->parts[i] = sources.part;
  if (i < ROOT_COPIES * INNER_ROOTS(ROW)) scratch->roots[i] = asRoot(shiftRoot(sources.common, sources.commonPart));
}

// Makes the table of a last-stage block, and returns its root.
INLINE Elem lastRowRoots(Elem* table, local RowScratch* scratch, global const char* roots, uint block) {
  global const Elem* common = PART(roots, ROW_ROOTS_AT) + ROOT_COPIES * (INNER_ROOTS(ROW) + block);
  Elem w[ROOT_COPIES][5];
  EACH(copy, ROOT_COPIES) {
    EACH(bit, 3) if (1 << bit < PAIRS) {
      w[copy][1 << bit] = shiftRoot(common[ROOT_COPIES * bit * LAST_BLOCKS(ROW) + copy],
                                    scratch->parts[ROOT_COPIES * (ROW_PARTS - 3 + bit) + copy]);
    }
    if (PAIRS == 8) w[copy][3] = mul(w[copy][1], w[copy][2]);
    EACH(i, POWERS(PAIRS)) table[ROOT_COPIES * i + copy] = asRoot(w[copy][i + 1]);
  }
  return w[0][1];
}

INLINE void prefetchRow(global const char* data, uint row, uint me) {
  const uint cellsPerLine = CACHE_LINE / RING_BYTES, start = row % MIDDLE_LENGTH * 2 * ROW_LENGTH;
  SHARE(i, me, 2 * ROW_LENGTH / cellsPerLine) {
    prefetchLine(PART(data, DATA_AT) + cellAt(row / MIDDLE_LENGTH, start + i * cellsPerLine));
  }
}

// Between stages s and s + 1. Where the same few threads hold a block in both, they need wait only for each other.
#define BLOCK_THREADS(s) (2 * STRIDE(ROW, s))
#define NEXT_BLOCK_THREADS(s) (RADIX(ROW, s) * ((s) + 2 < STAGES(ROW) ? BLOCK_THREADS((s) + 1) : 1))
#define ROW_BARRIER(s)                                                                                       \
  if (BLOCK_THREADS(s) == NEXT_BLOCK_THREADS(s) && WARP % BLOCK_THREADS(s) == 0 && THREADS % WARP == 0) { \
    WARP_BARRIER();                                                                                          \
  } else {                                                                                                   \
    BARRIER();                                                                                               \
  }

// SQUARE and MULTIPLY leave their product in `to`; the factor is y, less z where that is not null. PREPARE stops after
// the forward transform, and leaves such a factor.
INLINE void transformRow(local RowScratch* scratch, global char* to, global const char* from, global const char* roots,
                         uint row, uint me, int job, global const char* y, global const char* z) {
  const int radix = RADIX(ROW, 0), stride = STRIDE(ROW, 0);
  const uint pair = row / MIDDLE_LENGTH, start = row % MIDDLE_LENGTH * 2 * ROW_LENGTH;
#define FIRST_STAGE_SLOT(item, leg) \
  (slot(ROW, (item) / COLUMNS % 2, (item) / TILE * COLUMNS + (item) % COLUMNS) + slot(ROW, 0, (leg) * stride))
#define LOAD_FIRST_STAGE(item) \
  EACH(leg, radix) v[leg] = load(PART(from, DATA_AT) + cellAt(pair, start + (item)) + cellAt(0, leg * 2 * stride))

  // Loads return in order. The roots go first, so that the barrier does not wait for every warp's values.
  RootSources sources = loadRootSources(roots, row, me);
  Elem v[MAX_RADIX];
  if (THREADS <= 2 * stride || me < 2 * stride) LOAD_FIRST_STAGE(me);
  SHARE(i, me, ROW_TABLE_ENTRIES) storeRowRoots(scratch, round ? loadRootSources(roots, row, i) : sources, i);
  BARRIER();
  SHARE(item, me, 2 * stride) {
    if (round) LOAD_FIRST_STAGE(item);
    BUTTERFLY(v, radix, false, scratch->parts, 1);
    EACH(leg, radix) scratch->cells[FIRST_STAGE_SLOT(item, leg)] = v[leg];
  }
  barrier(CLK_LOCAL_MEM_FENCE | (job == PREPARE ? CLK_GLOBAL_MEM_FENCE : 0));  // that job stores where others loaded

  if (ROW_AHEAD && row + ROW_AHEAD < ROW_PAIRS * MIDDLE_LENGTH) prefetchRow(from, row + ROW_AHEAD, me);
  INNER_STAGES(ROW, s, innerStage(ROW, s, scratch->cells, scratch->roots, me, false); ROW_BARRIER(s))

  SHARE(block, me, LAST_BLOCKS(ROW)) {
#define PREPARED(buffer, side, i) \
  (PART(buffer, DATA_AT) + cellAt(pair, start + ((side) * PAIRS + (i)) * LAST_BLOCKS(ROW) + block))
#define FACTOR(side, i) \
  (z ? settle(sub(load(PREPARED(y, side, i)), load(PREPARED(z, side, i)))) : load(PREPARED(y, side, i)))
    local Elem* at = scratch->cells + slot(ROW, 0, block * PAIRS);
    Elem u[2][PAIRS], w[ROOT_COPIES * 4];
    EACH(side, 2) EACH(i, PAIRS) u[side][i] = at[slot(ROW, side, i)];
    const Elem root = lastRowRoots(w, scratch, roots, block);
    EACH(side, 2) BUTTERFLY(u[side], PAIRS, false, w, 1);
    if (job == PREPARE) {
      EACH(side, 2) EACH(i, PAIRS) store(PREPARED(to, side, i), settle(u[side][i]));
    } else {
      if (job == SQUARE) squarePairs(u, root);
      if (job == MULTIPLY) EACH(i, PAIRS) multiplyPairs(u, i, FACTOR(0, i), FACTOR(1, i), root);
      EACH(side, 2) BUTTERFLY(u[side], PAIRS, true, w, 1);
      EACH(side, 2) EACH(i, PAIRS) at[slot(ROW, side, i)] = u[side][i];
    }
  }
  if (job == PREPARE) return;

  me = fresh(me);
  INNER_STAGES_BACK(ROW, s, ROW_BARRIER(s); innerStage(ROW, s, scratch->cells, scratch->roots, me, true))
  BARRIER();
  SHARE(item, me, 2 * stride) {
    EACH(leg, radix) v[leg] = scratch->cells[FIRST_STAGE_SLOT(item, leg)];
    BUTTERFLY(v, radix, true, scratch->parts, 1);
    EACH(leg, radix) store(PART(to, DATA_AT) + cellAt(pair, start + item) + cellAt(0, leg * 2 * stride), v[leg]);
  }
}
