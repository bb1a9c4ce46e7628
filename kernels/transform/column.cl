// A column's stages. The first meets the words, and the last meets device memory.

// The small tables are copied to local memory, unless that holds the bare cells alone.
#if COLUMN_BARE
#define COLUMN_TABLE global
#else
#define COLUMN_TABLE local
#endif

typedef struct {
  Elem of[COLUMN_LINES * LINE_PITCH(COLUMN)];
} ColumnCells;

typedef struct {
  Elem of[INNER_ROOTS(COLUMN) + 1];
} ColumnRoots;

INLINE Elem columnRoot(global const char* roots, uint i) { return PART(roots, COLUMN_ROOTS_AT)[i]; }

// a times the k-th power of the root of order n, which are constants. A tight value stays tight, and a sum a sum.
INLINE Elem unitTurn(Elem a, int k, int n) {
  if (8 * k % n) return twiddleSum(a, asRoot(UNIT_ROOT(k, n)));
  const int eighths = 8 * k / n % 8;
  if (eighths % 2) a = settleSum(eighthTurn(a));
  EACH(i, 3) a = i < eighths / 2 ? quarterTurn(a) : a;
  return a;
}

// The root of the first stage's only block is 1 or, in a NEGACYCLIC plan, the radix-th root of -1.
INLINE void firstColumnButterfly(Elem* v, bool inverse) {
  const int radix = RADIX(COLUMN, 0);
  if (NEGACYCLIC && !inverse) {
    EACH(leg, radix) v[leg] = unitTurn(v[leg], leg, 2 * radix);
  }
  if (WAY(COLUMN, 0, inverse) == TO_LOOSE) dftToLoose(v, radix, false);
  if (WAY(COLUMN, 0, inverse) != TO_LOOSE) dft(v, radix, inverse, false);
  if (NEGACYCLIC && inverse) {
    EACH(leg, radix) v[leg] = unitTurn(v[leg], 2 * radix - leg, 2 * radix);
  }
}

INLINE void innerColumnStage(int s, local ColumnCells* cells, COLUMN_TABLE const ColumnRoots* roots, uint me,
                             bool inverse) {
#if COLUMN_PLANES > 1
  SHARE_BY_WAVE(item, me, INNER_ITEMS(COLUMN, s))
#else
  SHARE(item, me, INNER_ITEMS(COLUMN, s))
#endif
    INNER_BUTTERFLY(COLUMN, s, cells->of, roots->of, item, inverse);
}

// Legs that are a whole number of stacks apart lie at constant offsets.
INLINE global Elem* columnLeg(global char* data, ColumnBlock block, int leg) {
  const int near = leg % STACK;
  const uint at = tileAt(0, block.group) + columnCellAt(block.cell + near * BLOCK_PAIRS * TILE);
  return PART(data, DATA_AT) + at + tileAt((leg - near) * BLOCK_PAIRS, 0);
}

// The first tile of the row pair that takes the conjugate of output `leg` of block k, which is its own partner.
INLINE uint partnerTile(uint k, int leg) {
  const int twiddled = (TWIDDLED_LEGS - leg / ODD - (k > 0)) % TWIDDLED_LEGS, odd = leg * conjugatePower(ODD) % ODD;
  return tileAt(k + (twiddled * ODD + odd) * BLOCK_PAIRS, 0);
}

// Leg a ODD + b takes part in a butterfly over a, with twiddles, and then in a plain transform over b.
INLINE void lastColumnButterfly(Elem* v, global const char* roots, uint k, bool inverse) {
  const int legs = TWIDDLED_LEGS, way = inverse ? INVERSE : ODD > 1 ? TO_SUMS : TO_LOOSE;
  if (ODD > 1 && inverse) {
    EACH(a, legs) dft(v + a * ODD, ODD, true, false);
    EACH(leg, legs * ODD) v[leg] = settleSum(v[leg]);
  }
  EACH(b, legs > 1 ? ODD : 0) {
    Elem part[MAX_RADIX];
    EACH(a, legs) part[a] = v[a * ODD + b];
    BUTTERFLY(part, legs, way, PART(roots, LAST_COLUMN_ROOTS_AT) + k, BLOCK_PAIRS);
    EACH(a, legs) v[a * ODD + b] = way == TO_SUMS ? settleSum(part[a]) : part[a];
  }
  if (ODD > 1 && !inverse) {
    EACH(a, legs) dftToLoose(v + a * ODD, ODD, false);
  }
}

INLINE void loadColumnBlock(local ColumnCells* cells, global char* data, global const char* roots, ColumnBlock block) {
  const int radix = LAST_RADIX(COLUMN);
  Elem v[MAX_RADIX];
  EACH(leg, radix) v[leg] = load(columnLeg(data, block, leg));
  UPSET(COLUMN_LOADED, roots, v, radix);
  lastColumnButterfly(v, roots, block.k, true);
  EACH(leg, radix) v[leg] = conjugateIf(v[leg], block.side);
  moveCells(COLUMN, STAGES(COLUMN) - 1, cells->of, v, block.column, block.position, true);
}

INLINE void storeColumnBlock(local ColumnCells* cells, global char* data, global const char* roots, ColumnBlock block) {
  const int radix = LAST_RADIX(COLUMN);
  Elem v[MAX_RADIX];
  moveCells(COLUMN, STAGES(COLUMN) - 1, cells->of, v, block.column, block.position, false);
  EACH(leg, radix)
    v[leg] = TWIDDLED_LEGS == 1 ? conjugateIf(settleSum(v[leg]), block.side) : conjugateLooseIf(v[leg], block.side);
  lastColumnButterfly(v, roots, block.k, false);
  UPSET(COLUMN_STORED, roots, v, radix);
  EACH(leg, radix) store(columnLeg(data, block, leg), v[leg]);
  if (block.ownPartner) {
    global Elem* side = PART(data, DATA_AT) + (tileAt(0, block.group) + COLUMNS + block.column);
    EACH(leg, radix) {
      const uint tile = block.k ? partnerTile(LAST_BLOCKS(COLUMN) / 2, leg) : partnerTile(0, leg);
      store(side + tile, conjugateLooseIf(v[leg], 1));
    }
  }
}
