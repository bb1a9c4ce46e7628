// Many squarings in one launch, for small plans: no more work-groups than the device can run at once, which meet
// between the passes. That is quicker than a launch.

#include "pass/joined.cl"

INLINE void meetAllGroups(global Status* status, uint* arrivals, uint me) {
  *arrivals += get_num_groups(0);
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (me == 0) {
    announce(&status->arrivals);
    awaitArrivals(status, *arrivals);
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
}

KERNEL void squarings(KERNEL_PARAMETERS, uint arrivals, Steps steps, uint count) {
  local Scratch scratch;
  uint me = get_local_id(0);
  for (uint pass = 0; pass < 2 * count; ++pass) {
    if (pass) meetAllGroups(status, &arrivals, me);
    for (uint turn = get_group_id(0); turn < (pass % 2 ? COLUMN_GROUPS + 1 : ROW_PAIRS); turn += get_num_groups(0)) {
      if (turn != get_group_id(0)) BARRIER();
      if (pass % 2) {
        carryColumns(&scratch.columns, KERNEL_ARGUMENTS, turn, fresh(me), steps.of[pass / 2]);
        releaseSlots(slots, turn, me);
      } else {
        transformRows(&scratch.rows, data, data, roots, turn, fresh(me), SQUARE, 0, 0);
      }
    }
  }
}
