// Many squarings in one launch, for plans with several waves of work-groups: the groups of all passes in a row, each of
// which waits until the pass before its own is done. One pass then starts as the other drains, and the
// host has almost nothing to do. This needs NVIDIA's habit of starting work-groups in order.

#include "pass/joined.cl"

// Once a group on this unit has seen the count, the L1 cache tells the later ones. Acquiring drops an older copy.
INLINE void awaitPass(global Status* status, uint count) {
  uint seen;
  __asm__ volatile("ld.global.ca.u32 %0, [%1];" : "=r"(seen) : "l"(&status->arrivals));
  if ((int)(seen - count) >= 0) return;
  awaitArrivals(status, count);
  __asm__ volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(&status->arrivals) : "memory");
}

// `arrivals` is the count of finished work-groups at the launch.
KERNEL void squarings(KERNEL_PARAMETERS, uint arrivals, Steps steps) {
  local Scratch scratch;
  const uint me = get_local_id(0), groups = ROW_PAIRS + COLUMN_GROUPS + 1, index = get_group_id(0) % groups;
  const uint turn = index < ROW_PAIRS ? index : index - ROW_PAIRS;

  // A pass's first groups have to wait, and most of their data is already written.
#define PREFETCH_OWN(r) index < ROW_PAIRS ? r##_prefetchRow(data, turn, me) : r##_prefetchColumns(data, turn, me);
  if (turn < min(GROUPS_AT_ONCE, COLUMN_GROUPS)) { EACH_RING(PREFETCH_OWN) }
  if (me == 0) awaitPass(status, arrivals + get_group_id(0) - turn);
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (index < ROW_PAIRS) {
    transformRows(&scratch.rows, data, data, roots, turn, me, SQUARE, 0, 0);
  } else {
    stagger(turn);
    carryColumns(&scratch.columns, KERNEL_ARGUMENTS, turn, me, steps.of[get_group_id(0) / groups]);
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (index >= ROW_PAIRS) releaseSlots(slots, turn, me);
  if (me == 0) announce(&status->arrivals);
}
