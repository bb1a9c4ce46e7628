// Many squarings in one launch, for plans with several waves of work-groups: the groups of all passes in a row, each of
// which waits until the pass before its own is done. One pass then starts as the other drains (4% on an H200), and the
// host has almost nothing to do. This needs PTX, and NVIDIA's habit of starting work-groups in order.

#define CHAINED 1
#include "rings.cl"
#include "pass/column_group.cl"
#include "pass/row_group.cl"

// `arrivals` is the count of finished work-groups at the launch. It may wrap.
KERNEL void squarings(KERNEL_PARAMETERS, uint arrivals, Steps steps) {
  local union {
    Rows rows;
    Columns columns;
  } scratch;
  const uint me = get_local_id(0), groups = ROW_PAIRS + COLUMN_GROUPS + 1, index = get_group_id(0) % groups;
  const uint turn = index < ROW_PAIRS ? index : index - ROW_PAIRS;
  if (me == 0) awaitArrivals(status, arrivals + get_group_id(0) - turn);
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
