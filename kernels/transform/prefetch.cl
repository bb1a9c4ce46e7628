// Bringing a later work-group's data to the last-level cache. Memory serves long stretches best.

// The tiles of RUN adjacent column groups form one stretch of memory, of which group g fetches part g mod RUN.
INLINE void prefetchColumns(global const char* data, uint group, uint me) {
  const int cellsPerLine = CACHE_LINE / RING_BYTES, lines = STORED_PAIRS * TILE / cellsPerLine;
  global const Elem* first = PART(data, DATA_AT) + group * STORED_PAIRS * TILE + me * cellsPerLine;
  EACH(round, ROUNDS(lines)) {
    if (me + round * THREADS < lines) prefetchLine(first + round * THREADS * cellsPerLine);
  }
}

// A row pair has only RUN tiles in one place, but `band` adjacent pairs together have a stretch of band * RUN tiles in
// each of those places. Of all a band's stretches, taken in order, pair j fetches the j-th of `band` equal parts.
INLINE void prefetchRow(global const char* data, uint row, uint me) {
  const uint band = MIDDLE_LENGTH == 1 ? 8 : STACK, stretch = band * RUN * TILE, cellsPerLine = CACHE_LINE / RING_BYTES;
  const uint pair = row / MIDDLE_LENGTH, first = min(pair - pair % band, STORED_PAIRS - band);
  SHARE(i, me, 2 * ROW_LENGTH / cellsPerLine) {
    const uint cell = pair % band * 2 * ROW_LENGTH + i * cellsPerLine;
    const uint start = rowCellAt(first * MIDDLE_LENGTH + row % MIDDLE_LENGTH, cell / stretch * RUN * TILE);
    prefetchLine(PART(data, DATA_AT) + start + cell % stretch);
  }
}

// Once it has seen this, NVIDIA's compiler no longer takes the roots for constant, and loads them later.
INLINE void prefetchRowRoots(global const char* roots, uint row, uint me) {
  if (me < ROW_FACTORS) prefetchLine(rowFactors(roots, row) + me);
  if (ROW_BARE && me <= sizeof(RowRoots) / CACHE_LINE) {
    prefetchLine((global const char*)storedRowRoots(roots, row) + min(me * CACHE_LINE, (uint)sizeof(RowRoots) - 1));
  }
}
