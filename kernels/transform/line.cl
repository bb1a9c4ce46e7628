// What columns and rows share: moving values, and the stages that run from local memory to local memory.

#if RING_BYTES == 16
INLINE Elem load(global const Elem* at) { return AS_ELEM(load16((global const ulong2*)at)); }
INLINE void store(global Elem* at, Elem v) { store16((global ulong2*)at, as_ulong2(v)); }
#else
INLINE Elem load(global const Elem* at) { return AS_ELEM(load8((global const uint2*)at)); }
INLINE void store(global Elem* at, Elem v) { store8((global uint2*)at, as_uint2(v)); }
#endif

// A register and the roots are one buffer each, in which the host gives every ring its offsets.
#define PART(buffer, offset) ((global Elem*)((buffer) + (offset)))

// Local memory has a gap after every so many values, and more after each first-stage block and each lane, which the
// host chooses to avoid bank conflicts. A butterfly's values still lie at constant offsets from its first.
#define GAP_AFTER(line) (BYTE(OF(line, PADS), 0) ? BYTE(OF(line, PADS), 0) : 1 << 30)
#define PADDED(line, i) ((i) + (i) / GAP_AFTER(line) + BYTE(OF(line, PADS), 1) * ((i) / STRIDE(line, 0)))
#define LANE_SLOTS(line) (PADDED(line, OF(line, LENGTH)) + BYTE(OF(line, PADS), 2))
INLINE uint slot(int line, uint lane, uint i) { return lane * LANE_SLOTS(line) + PADDED(line, i); }

// A column's inner roots have orders that are powers of 2 in a finite ring.
#define INNER_ROOT_COPIES(line) ((line) == ROW ? ROOT_COPIES : 1)
#define INNER_ITEMS(line, s) (LANES(line) * OF(line, LENGTH) / RADIX(line, s))

// Items go block by block, and within a block lane by lane.
INLINE void innerButterfly(int line, int s, local Elem* cells, local const Elem* roots, uint item, bool inverse) {
  const int radix = RADIX(line, s), stride = STRIDE(line, s), lanes = LANES(line), copies = INNER_ROOT_COPIES(line);
  const uint block = item / (lanes * stride);
  local Elem* at = cells + slot(line, item / stride % lanes, block * radix * stride + item % stride);
  Elem v[MAX_RADIX];
  EACH(leg, radix) v[leg] = at[slot(line, 0, leg * stride)];
  BUTTERFLY(v, radix, inverse, roots + copies * (INNER_ROOTS_BEFORE(line, s) + block), BLOCKS(line, s), copies);
  EACH(leg, radix) at[slot(line, 0, leg * stride)] = v[leg];
}
