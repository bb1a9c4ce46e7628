// The two ends of a column's transform. The first stage meets the words; the last meets device memory.

typedef struct {
  Elem cells[COLUMNS * LANE_SLOTS(COLUMN)];
  Elem roots[ROOT_COPIES * INNER_ROOTS(COLUMN) + 1];
} ColumnScratch;

INLINE void copyColumnRoots(local ColumnScratch* scratch, global const char* roots, uint me) {
  SHARE(i, me, ROOT_COPIES * INNER_ROOTS(COLUMN)) scratch->roots[i] = PART(roots, COLUMN_ROOTS_AT)[i];
}

// Between local memory and v. This stage has no roots.
INLINE void firstColumnStage(local ColumnScratch* scratch, Elem* v, int column, uint item, bool inverse) {
  local Elem* at = scratch->cells + slot(COLUMN, column, item);
  if (inverse) EACH(leg, RADIX(COLUMN, 0)) v[leg] = at[slot(COLUMN, 0, leg * STRIDE(COLUMN, 0))];
  dft(v, RADIX(COLUMN, 0), inverse);
  if (!inverse) EACH(leg, RADIX(COLUMN, 0)) at[slot(COLUMN, 0, leg * STRIDE(COLUMN, 0))] = v[leg];
}

// The block of frequency -k is conjugated on its way, so from here on it takes the same roots as block k. Blocks 0 and
// blocks / 2 are their own partners: they share the threads of one pair, and each writes both sides of its rows.
INLINE void lastColumnStage(local ColumnScratch* scratch, global char* data, global const char* roots, uint group,
                            uint me, bool inverse) {
  const int radix = LAST_RADIX(COLUMN), blocks = LAST_BLOCKS(COLUMN);
  SHARE(item, me, blocks * COLUMNS) {
    const bool alone = item < TILE, second = item / COLUMNS % 2;
    const uint k = alone ? second * (blocks / 2) : item / TILE, side = second && !alone, digits = side ? blocks - k : k;
    uint position = 0;
    EACH(s, STAGES(COLUMN) - 1) position += digits / BLOCKS(COLUMN, s) % RADIX(COLUMN, s) * STRIDE(COLUMN, s);
    local Elem* at = scratch->cells + slot(COLUMN, item % COLUMNS, position);
    global Elem* tiles = PART(data, DATA_AT) + tileAt(k, group) + side * COLUMNS + item % COLUMNS;
    global const Elem* mine = PART(roots, inverse ? INVERSE_ROOTS_AT : FORWARD_ROOTS_AT) + ROOT_COPIES * k;

    Elem v[MAX_RADIX], *centre = v + CENTRE(radix);
    EACH(leg, radix) v[leg] = inverse ? load(tiles + tileAt(leg * BLOCK_PAIRS, 0)) : conjugateIf(at[leg], side);
    // The roots of this stage include what weights cannot undo of the transform's gain, and the centre has no root.
    if (FORWARD_SCALE != 1 && !inverse) *centre = scale(*centre, FORWARD_SCALE);
    BUTTERFLY(v, radix, inverse, mine, BLOCK_PAIRS);
    if (inverse) {
      if (INVERSE_SCALE != 1) *centre = scale(*centre, INVERSE_SCALE);
      EACH(leg, radix) at[leg] = conjugateIf(v[leg], side);
    } else {
      EACH(leg, radix) store(tiles + tileAt(leg * BLOCK_PAIRS, 0), v[leg]);
#define PARTNER_TILE(k, leg) tileAt(((k) + (leg) * blocks) * conjugatePower() % COLUMN_LENGTH / blocks * BLOCK_PAIRS, 0)
      if (alone) EACH(leg, radix) {
          store(tiles + COLUMNS + (second ? PARTNER_TILE(blocks / 2, leg) : PARTNER_TILE(0, leg)),
                conjugateIf(v[leg], 1));
      }
    }
  }
}

// Groups whose tiles share cache lines also share the work of fetching them.
INLINE void prefetchColumns(global const char* data, uint group, uint me) {
  const uint sharing = max(1, min(RUN, CACHE_LINE / (TILE * RING_BYTES)));
  SHARE(i, me, ROW_PAIRS / sharing) {
    prefetchLine(PART(data, DATA_AT) + tileAt(i * sharing + group % sharing, group - group % sharing));
  }
}
