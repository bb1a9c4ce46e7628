// A column's stages. The first meets the words, and the last meets device memory.

typedef struct {
  Elem of[COLUMNS * LANE_SLOTS(COLUMN)];
} ColumnCells;

typedef struct {
  Elem of[INNER_ROOTS(COLUMN) + 1];
} ColumnRoots;

INLINE void copyColumnRoots(local ColumnRoots* to, global const char* roots, uint me) {
  SHARE(i, me, INNER_ROOTS(COLUMN)) to->of[i] = PART(roots, COLUMN_ROOTS_AT)[i];
}

// Moves the legs of a first-stage butterfly to local memory, or from there. That stage has no twiddles.
INLINE void moveColumnLegs(local ColumnCells* cells, Elem* v, int column, uint item, bool toCells) {
  local Elem* at = cells->of + slot(COLUMN, column, item);
  EACH(leg, RADIX(COLUMN, 0)) {
    if (toCells) at[slot(COLUMN, 0, leg * STRIDE(COLUMN, 0))] = v[leg];
    if (!toCells) v[leg] = at[slot(COLUMN, 0, leg * STRIDE(COLUMN, 0))];
  }
}

INLINE void innerColumnStage(int s, local ColumnCells* cells, local const ColumnRoots* roots, uint me, bool inverse) {
  SHARE(item, me, INNER_ITEMS(COLUMN, s)) innerButterfly(COLUMN, s, cells->of, roots->of, item, inverse);
}

// Where the conjugate of output `leg` of last-stage block k belongs, for a block that is its own partner.
INLINE uint partnerTile(uint k, int leg) {
  const uint blocks = LAST_BLOCKS(COLUMN), frequency = (k + leg * blocks) * conjugatePower() % COLUMN_LENGTH;
  return tileAt(frequency / blocks * BLOCK_PAIRS, 0);
}

// An item of the last stage is a block of one column. The block of frequency -k is conjugated on its way, so from here
// on it takes the same roots as block k. Blocks 0 and LAST_BLOCKS / 2 are their own partners: they share the threads of
// one pair, and each writes both sides of its rows.
INLINE void lastColumnButterfly(local ColumnCells* cells, global char* data, global const char* roots, uint group,
                                uint item, bool inverse) {
  const int radix = LAST_RADIX(COLUMN), blocks = LAST_BLOCKS(COLUMN);
  const bool ownPartner = item < TILE, second = item / COLUMNS % 2;
  const uint k = ownPartner ? second * (blocks / 2) : item / TILE, side = second && !ownPartner,
             digits = side ? blocks - k : k;
  uint position = 0;
  EACH(s, STAGES(COLUMN) - 1) position += digits / BLOCKS(COLUMN, s) % RADIX(COLUMN, s) * STRIDE(COLUMN, s);
  local Elem* at = cells->of + slot(COLUMN, item % COLUMNS, position);
  global Elem* tiles = PART(data, DATA_AT) + tileAt(k, group) + side * COLUMNS + item % COLUMNS;
  global const Elem* mine = PART(roots, inverse ? INVERSE_ROOTS_AT : FORWARD_ROOTS_AT) + ROOT_COPIES * k;

  // The roots of this stage include what weights cannot undo of the transform's gain, and the centre has no root.
  Elem v[MAX_RADIX], *centre = v + CENTRE(radix);
  if (inverse) {
    EACH(leg, radix) v[leg] = load(tiles + tileAt(leg * BLOCK_PAIRS, 0));
    BUTTERFLY(v, radix, true, mine, BLOCK_PAIRS, ROOT_COPIES);
    if (INVERSE_SCALE != 1) *centre = scale(*centre, INVERSE_SCALE);
    EACH(leg, radix) at[leg] = conjugateIf(v[leg], side);
    return;
  }
  EACH(leg, radix) v[leg] = conjugateLooseIf(at[leg], side);
  if (FORWARD_SCALE != 1) *centre = scale(*centre, FORWARD_SCALE);
  BUTTERFLY(v, radix, false, mine, BLOCK_PAIRS, ROOT_COPIES);
  EACH(leg, radix) store(tiles + tileAt(leg * BLOCK_PAIRS, 0), v[leg]);
  if (ownPartner) {
    EACH(leg, radix) {
      const uint partner = second ? partnerTile(blocks / 2, leg) : partnerTile(0, leg);
      store(tiles + COLUMNS + partner, conjugateLooseIf(v[leg], 1));
    }
  }
}

INLINE void lastColumnStage(local ColumnCells* cells, global char* data, global const char* roots, uint group, uint me,
                            bool inverse) {
  SHARE(item, me, LAST_BLOCKS(COLUMN) * COLUMNS) lastColumnButterfly(cells, data, roots, group, item, inverse);
}

// Groups whose tiles share cache lines also share the work of fetching them.
INLINE void prefetchColumns(global const char* data, uint group, uint me) {
  const uint sharing = max(1, min(RUN, CACHE_LINE / (TILE * RING_BYTES)));
  SHARE(i, me, ROW_PAIRS / sharing) {
    prefetchLine(PART(data, DATA_AT) + tileAt(i * sharing + group % sharing, group - group % sharing));
  }
}
