// A stage of a row that is too long for local memory, run from device memory to device memory.

#define MIDDLE_STRIDE (2 * MIDDLE_LENGTH * ROW_LENGTH / MIDDLE_BLOCKS / MIDDLE_RADIX)  // in cells of both sides

INLINE void middleStage(global char* to, global const char* from, global const char* roots, uint item, bool inverse) {
  uint block = item / MIDDLE_STRIDE;
  uint at = cellAt(block / MIDDLE_BLOCKS, block % MIDDLE_BLOCKS * MIDDLE_RADIX * MIDDLE_STRIDE + item % MIDDLE_STRIDE);
  global const Elem* mine = PART(roots, MIDDLE_ROOTS_AT) + MIDDLE_ROOTS_BEFORE + block * POWERS(MIDDLE_RADIX);
  Elem v[MAX_RADIX];
  EACH(leg, MIDDLE_RADIX) v[leg] = load(PART(from, DATA_AT) + at + cellAt(0, leg * MIDDLE_STRIDE));
  UPSET(MIDDLE_VALUES, roots, v, MIDDLE_RADIX);
  BUTTERFLY(v, MIDDLE_RADIX, WAY(ROW, 0, inverse), mine, 1);
  EACH(leg, MIDDLE_RADIX) store(PART(to, DATA_AT) + at + cellAt(0, leg * MIDDLE_STRIDE), v[leg]);
}
