// What columns and rows share: moving values, and the stages that run from local memory to local memory.

#if RING_BITS == 61
// Stored whole, two long integers cost ptxas four moves to put them side by side.
INLINE uint4 m61_quarters(Elem v) { return as_uint4((int4)(halves(v.x), halves(v.y))); }
INLINE Elem load(global const Elem* at) { return AS_ELEM(load16((global const ulong2*)at)); }
INLINE void store(global Elem* at, Elem v) { storeQuarters((global uint4*)at, m61_quarters(v)); }
INLINE void storeLocal(local Elem* at, Elem v) { *(local uint4*)at = m61_quarters(v); }
#elif RING_BYTES == 16
INLINE Elem load(global const Elem* at) { return AS_ELEM(load16((global const ulong2*)at)); }
INLINE void store(global Elem* at, Elem v) { store16((global ulong2*)at, as_ulong2(v)); }
INLINE void storeLocal(local Elem* at, Elem v) { *at = v; }
#else
INLINE Elem load(global const Elem* at) { return AS_ELEM(load8((global const uint2*)at)); }
INLINE void store(global Elem* at, Elem v) { store8((global uint2*)at, as_uint2(v)); }
INLINE void storeLocal(local Elem* at, Elem v) { *at = v; }
#endif

// A register and the roots are one buffer each, in which the host gives every ring its offsets.
#define PART(buffer, offset) ((global Elem*)((buffer) + (offset)))

// The host lays a line out in local memory so as to avoid bank conflicts, in one of two ways. In order, it has a gap
// after every so many values, and more after each first-stage block. In planes, one for each leg of the last stage,
// a row needs far fewer gaps. Either way a butterfly's values lie at constant offsets from its first.
//
// In a column's plane the last inner stage has its legs side by side. Those of 8 bytes move in *twos*, so each gap
// there has two cells.
#define IN_TWOS(line) (RING_BYTES == 8 && PLANES(line) > 1 && !IS_BARE(line))
#define GAP_AFTER(line) (BYTE(OF(line, PADS), 0) ? BYTE(OF(line, PADS), 0) : 1 << 30)
#define IN_ORDER(line, i) \
  ((i) + (1 + IN_TWOS(line)) * ((i) / GAP_AFTER(line)) + BYTE(OF(line, PADS), 1) * ((i) / LOCAL_STRIDE(line, 0)))
#define PLANE_GAP(line) BYTE(OF(line, PADS), 3)
#define PLANE_PITCH(line) (LAST_BLOCKS(line) + PLANE_GAP(line))
#define IN_PLANES(line, i) ((i) % LAST_RADIX(line) * PLANE_PITCH(line) + (i) / LAST_RADIX(line))
#define LINE_CELLS(line) (PLANE_GAP(line) ? LAST_RADIX(line) * PLANE_PITCH(line) : IN_ORDER(line, LOCAL_LENGTH(line)))
#define LINE_PITCH(line) (LINE_CELLS(line) + BYTE(OF(line, PADS), 2))

// A *bare* line has no room for gaps, and its LOCAL_LENGTH is a power of 2. Instead value i lies in the cell
// i ^ ((i >> f) % BANKS), with one such term for each shift f of the line's FLIPS, which the host has picked.
#define IS_BARE(line) OF(line, BARE)
#define BANKS (128 / RING_BYTES)

// Where value i of line `which` lies.
INLINE uint cellIndex(int line, uint which, uint i) {
  const uint at = which * LINE_PITCH(line) + (PLANE_GAP(line) ? IN_PLANES(line, i) : IN_ORDER(line, i));
  uint flips = 0;
  EACH(nth, 3) flips ^= IS_BARE(line) && BYTE(OF(line, FLIPS), nth) ? at >> BYTE(OF(line, FLIPS), nth) : 0;
  return at ^ flips % BANKS;
}

// Cell cellIndex(i + j), from first = cellIndex(i) and offset = cellIndex(j). Adding i and j must carry in no digit.
INLINE local Elem* cellOfSum(int line, local Elem* cells, uint first, uint offset) {
  const uint flipped = IS_BARE(line) ? offset % BANKS : 0;
  return (local Elem*)((local char*)cells + (first * RING_BYTES ^ flipped * RING_BYTES)) + (offset - flipped);
}

#if RING_BYTES == 8
INLINE void moveTwo(local uint4* at, Elem* v, bool toCells) {
  if (toCells) {
    *at = (uint4)(as_uint2(v[0]), as_uint2(v[1]));
  } else {
    const uint4 two = *at;
    v[0] = AS_ELEM(two.lo);
    v[1] = AS_ELEM(two.hi);
  }
}
#endif

// Moves the legs of a butterfly of stage s to local memory, or from there. The first is value i of line `which`.
INLINE void moveCells(int line, int s, local Elem* cells, Elem* v, uint which, uint i, bool toCells) {
  const uint first = cellIndex(line, which, i);
  EACH(leg, RADIX(line, s)) {
    const int far = leg * STRIDE(line, s);
    local Elem* at = cellOfSum(line, cells, first, cellIndex(line, far % PLANES(line) * COLUMNS, far / PLANES(line)));
#if RING_BYTES == 8
    if (IN_TWOS(line) && LOCAL_STRIDE(line, s) == 1) {
      if (leg % 2 == 0) moveTwo((local uint4*)at, v + leg, toCells);
      continue;
    }
#endif
    if (toCells) storeLocal(at, v[leg]);
    if (!toCells) v[leg] = *at;
  }
}

#define INNER_ITEMS(line, s) (LINES(line) * LOCAL_LENGTH(line) / RADIX(line, s))

// Items go block by block, and within a block line by line; but a plane's items stay together. Where two blocks share
// the banks at a time, the blocks go in the order 0, 2, 1, 3, which suits the gaps that the last stage needs.
#define BLOCK_ITEMS(line, s) ((PLANES(line) > 1 ? 1 : LINES(line)) * LOCAL_STRIDE(line, s))
#define SHUFFLES_BLOCKS(line, s) \
  (RING_BYTES == 8 && BLOCK_ITEMS(line, s) == 8 && BLOCKS(line, s) % 4 == 0 && !IS_BARE(line))
#define BLOCK_IN_TURN(line, s, n) (SHUFFLES_BLOCKS(line, s) ? (n) & ~3 | (n) % 2 * 2 | (n) / 2 % 2 : (n))

// A macro, as BUTTERFLY is.
#define INNER_BUTTERFLY(line, s, cells, roots, item, inverse)                                          \
  do {                                                                                                 \
    const int stride = LOCAL_STRIDE(line, s);                                                          \
    const uint nth = (item) / BLOCK_ITEMS(line, s);                                                    \
    const uint block = BLOCK_IN_TURN(line, s, PLANES(line) > 1 ? nth % BLOCKS(line, s) : nth);         \
    const uint which = PLANES(line) > 1 ? nth / BLOCKS(line, s) : (item) / stride % LINES(line);       \
    const uint first = block * RADIX(line, s) * stride + (item) % stride;                              \
    Elem v[MAX_RADIX];                                                                                 \
    moveCells(line, s, cells, v, which, first, false);                                                 \
    BUTTERFLY(v, RADIX(line, s), WAY(line, s, inverse), (roots) + INNER_ROOTS_BEFORE(line, s) + block, \
              BLOCKS(line, s));                                                                        \
    moveCells(line, s, cells, v, which, first, true);                                                  \
  } while (0)
