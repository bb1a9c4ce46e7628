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

// Local memory is padded after each last-stage block, each first-stage block and each lane, by amounts that the host
// finds to avoid bank conflicts. A butterfly's values then lie at constant offsets from its first.
#define PADDED(line, i) \
  ((i) + BYTE(OF(line, PADS), 0) * ((i) / LAST_RADIX(line)) + BYTE(OF(line, PADS), 1) * ((i) / STRIDE(line, 0)))
#define LANE_SLOTS(line) (PADDED(line, OF(line, LENGTH)) + BYTE(OF(line, PADS), 2))
INLINE uint slot(int line, uint lane, uint i) { return lane * LANE_SLOTS(line) + PADDED(line, i); }

INLINE void innerStage(int line, int s, local Elem* cells, local const Elem* roots, uint me, bool inverse) {
  const int radix = RADIX(line, s), stride = STRIDE(line, s), blocks = BLOCKS(line, s), lanes = LANES(line);
  SHARE(item, me, blocks * lanes * stride) {
    uint block = item / (lanes * stride);
    local Elem* at = cells + slot(line, item / stride % lanes, block * radix * stride + item % stride);
    local const Elem* mine = roots + ROOT_COPIES * (INNER_ROOTS_BEFORE(line, s) + block);
    Elem v[MAX_RADIX];
    EACH(leg, radix) v[leg] = at[slot(line, 0, leg * stride)];
    BUTTERFLY(v, radix, inverse, mine, blocks);
    EACH(leg, radix) at[slot(line, 0, leg * stride)] = v[leg];
  }
}
