// A column's stages. The first meets the words, and the last meets device memory.

// The small tables are copied to local memory, unless that holds the bare cells alone.
#if COLUMN_BARE
#define COLUMN_TABLE global
#else
#define COLUMN_TABLE local
#endif

typedef struct {
  Elem of[COLUMNS * LANE_SLOTS(COLUMN)];
} ColumnCells;

typedef struct {
  Elem of[INNER_ROOTS(COLUMN) + 1];
} ColumnRoots;

INLINE Elem columnRoot(global const char* roots, uint i) { return PART(roots, COLUMN_ROOTS_AT)[i]; }

INLINE void innerColumnStage(int s, local ColumnCells* cells, COLUMN_TABLE const ColumnRoots* roots, uint me,
                             bool inverse) {
  // Where the items leave some waves idle, M61 and the lighter rings leave different ones.
  if (HAS_m61 && RING_BYTES == 8 && INNER_ITEMS(COLUMN, s) % THREADS) me = THREADS - 1 - me;
  SHARE(item, me, INNER_ITEMS(COLUMN, s)) INNER_BUTTERFLY(COLUMN, s, cells->of, roots->of, item, inverse);
}

// An item of the last stage is a block of one column. The block of frequency -k is conjugated on its way, so from here
// on it takes the same roots as block k. Blocks 0 and LAST_BLOCKS / 2 are their own partners: they share the threads of
// one pair, and each writes both sides of its rows.
typedef struct {
  global Elem* data;  // at its side and column of the first tile
  uint group, column, k, side, position;
  bool ownPartner;
} ColumnBlock;

INLINE ColumnBlock columnBlock(global char* data, uint group, uint item) {
  const int blocks = LAST_BLOCKS(COLUMN);
  const bool ownPartner = item < TILE, second = item / COLUMNS % 2;
  const uint k = ownPartner ? second * (blocks / 2) : item / TILE, column = item % COLUMNS;
  const uint side = second && !ownPartner, digits = side ? blocks - k : k;
  uint position = 0;
  EACH(s, STAGES(COLUMN) - 1) position += digits / BLOCKS(COLUMN, s) % RADIX(COLUMN, s) * STRIDE(COLUMN, s);
  return (ColumnBlock){PART(data, DATA_AT) + side * COLUMNS + column, group, column, k, side, position, ownPartner};
}

// Legs that are a whole number of stacks apart lie at constant offsets.
INLINE global Elem* columnLeg(ColumnBlock block, int leg) {
  const int near = leg % STACK;
  return block.data + tileAt(block.k + near * BLOCK_PAIRS, block.group) + tileAt((leg - near) * BLOCK_PAIRS, 0);
}

// The row pair where the conjugate of output `leg` of block k belongs, for a block that is its own partner.
INLINE uint partnerPair(uint k, int leg) {
  const uint blocks = LAST_BLOCKS(COLUMN);
  const uint frequency = ((SKEW ? 0 : k) + leg * blocks) * conjugatePower() % COLUMN_LENGTH;
  return k + frequency / blocks * BLOCK_PAIRS;
}

INLINE void lastColumnButterfly(Elem* v, global const char* roots, uint k, bool inverse) {
  const int radix = LAST_RADIX(COLUMN);
  if (SKEW) {
    if (inverse) dft(v, radix, true);
    EACH(leg, radix) v[leg] = settle(v[leg]);
    if (!inverse) dft(v, radix, false);
  } else {
    BUTTERFLY(v, radix, inverse, PART(roots, LAST_COLUMN_ROOTS_AT) + ROOT_COPIES * k, BLOCK_PAIRS, ROOT_COPIES);
  }
}

INLINE void loadColumnBlock(local ColumnCells* cells, global const char* roots, ColumnBlock block) {
  const int radix = LAST_RADIX(COLUMN);
  Elem v[MAX_RADIX];
  EACH(leg, radix) v[leg] = load(columnLeg(block, leg));
  lastColumnButterfly(v, roots, block.k, true);
  EACH(leg, radix) v[leg] = conjugateIf(v[leg], block.side);
  moveCells(COLUMN, STAGES(COLUMN) - 1, cells->of, v, block.column, block.position, true);
}

INLINE void storeColumnBlock(local ColumnCells* cells, global const char* roots, ColumnBlock block) {
  const int radix = LAST_RADIX(COLUMN);
  Elem v[MAX_RADIX];
  moveCells(COLUMN, STAGES(COLUMN) - 1, cells->of, v, block.column, block.position, false);
  EACH(leg, radix) v[leg] = conjugateLooseIf(v[leg], block.side);
  lastColumnButterfly(v, roots, block.k, false);
  EACH(leg, radix) store(columnLeg(block, leg), v[leg]);
  if (block.ownPartner) {
    EACH(leg, radix) {
      const uint pair = block.k ? partnerPair(LAST_BLOCKS(COLUMN) / 2, leg) : partnerPair(0, leg);
      store(block.data + COLUMNS + tileAt(pair, block.group), conjugateLooseIf(v[leg], 1));
    }
  }
}

INLINE void lastColumnStage(local ColumnCells* cells, global char* data, global const char* roots, uint group, uint me,
                            bool inverse) {
  SHARE(item, me, LAST_BLOCKS(COLUMN) * COLUMNS) {
    if (inverse) loadColumnBlock(cells, roots, columnBlock(data, group, item));
    if (!inverse) storeColumnBlock(cells, roots, columnBlock(data, group, item));
  }
}

// Memory serves long stretches best. So the groups of a run, which is one stretch, each fetch a part of it.
INLINE void prefetchColumns(global const char* data, uint group, uint me) {
  const int cellsPerLine = CACHE_LINE / RING_BYTES, lines = ROW_PAIRS * TILE / cellsPerLine;
  global const Elem* first = PART(data, DATA_AT) + group * ROW_PAIRS * TILE + me * cellsPerLine;
  EACH(round, ROUNDS(lines)) {
    if (me + round * THREADS < lines) prefetchLine(first + round * THREADS * cellsPerLine);
  }
}
