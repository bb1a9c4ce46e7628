// Many squarings in one launch, for plans with far more work-groups than run at once: the groups of all passes in a
// row, each of which waits until the pass before its own is done. One pass then starts as the other drains, and the
// host has almost nothing to do. This needs NVIDIA's habit of starting work-groups in order.

#include "pass/joined.cl"

KERNEL void squarings(COLUMN_PARAMETERS, uint arrivals, DeviceSteps steps) {
  SCRATCH(Scratch, scratch);
  const ColumnWork work = COLUMN_WORK(&scratch->columns);
  const uint me = get_local_id(0), groups = ROW_PAIRS + COLUMN_GROUPS + 1, index = get_group_id(0) % groups;
  const bool rows = index < ROW_PAIRS;
  const uint turn = rows ? index : index - ROW_PAIRS;

  // A pass's first groups have to wait, and most of their data is already written.
  if (startsWithPass(turn)) {
    if (rows) prefetchRowGroup(work, turn, me);
    if (!rows) prefetchColumnGroup(work, turn, me);
  }
  if (me == 0) awaitCount(arrivalsOf(work), arrivals + get_group_id(0) - turn, acquire(arrivalsOf(work)), status);
  GLOBAL_BARRIER();
  if (rows) {
    squareRow(scratch, work, turn, me);
  } else {
    stagger(turn);
    carryColumns(work, turn, me, steps.of[get_group_id(0) / groups]);
  }
  GLOBAL_BARRIER();
  if (!rows) releaseMailboxes(work.link, turn, me);
  if (me == THREADS - 1) releaseIncrement(arrivalsOf(work));
}
