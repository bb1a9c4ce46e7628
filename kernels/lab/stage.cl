// For tools/lab: the rows' second stage in every ring, forward and back, over and over in local memory.

#include "rings.cl"
#include "pass/row_group.cl"

// The values mean nothing. They start from noise and end in `out`, so that no compiler can leave the work undone.
KERNEL void stage(global uint* out, uint repeats) {
  SCRATCH(RowScratches, scratch);
  local uint* words = (local uint*)scratch;
  const uint me = get_local_id(0), count = sizeof(RowScratches) / sizeof(uint);
  const RowWork work = {0};  // only bare rows would use it
  SHARE(i, me, count) words[i] = (i + repeats) * 2654435761u >> 2;
  for (uint repeat = 0; repeat < repeats; ++repeat) {
#define STEP(r)                                              \
  BARRIER();                                                 \
  r##_innerRowStage(1, &scratch->r, work, fresh(me), false); \
  BARRIER();                                                 \
  r##_innerRowStage(1, &scratch->r, work, fresh(me), true);
    EACH_RING(STEP)
#undef STEP
  }
  out[get_global_id(0)] = words[me % count];
}
