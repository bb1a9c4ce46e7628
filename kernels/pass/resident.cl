// Many squarings in one launch, by no more work-groups than the device can run at once. They meet between the passes,
// which is quicker than a launch and costs the host nothing. OpenCL 1.2 has no fence between work-groups, so this
// needs PTX.

#include "rings.cl"
#include "pass/column_group.cl"
#include "pass/row_group.cl"

// `arrivals` only grows, and may wrap.
INLINE void meetAllGroups(global Status* status, uint* arrivals, uint me) {
  *arrivals += get_num_groups(0);
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (me == 0) {
    DEVICE_FENCE();
    atomic_inc(&status->arrivals);
    volatile global uint* arrived = &status->arrivals;
    for (uint spins = 0; (int)(*arrived - *arrivals) < 0 && keepWaiting(&spins, status);) {}
    DEVICE_FENCE();
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
}

KERNEL void squarings(KERNEL_PARAMETERS, uint count, uint arrivals) {
  local union {
    Rows rows;
    Columns columns;
  } scratch;
  uint me = get_local_id(0);
  for (uint pass = 0; pass < 2 * count; ++pass) {
    if (pass) meetAllGroups(status, &arrivals, me);
    for (uint turn = get_group_id(0); turn < (pass % 2 ? COLUMN_GROUPS + 1 : ROW_PAIRS); turn += get_num_groups(0)) {
      if (turn != get_group_id(0)) BARRIER();
      if (pass % 2) {
        carryColumns(&scratch.columns, KERNEL_ARGUMENTS, turn, fresh(me), 0);
      } else {
        transformRows(&scratch.rows, data, data, roots, turn, fresh(me), SQUARE, 0, 0);
      }
    }
  }
}
