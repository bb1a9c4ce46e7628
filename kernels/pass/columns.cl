// The column pass: inverse transform, unweigh, round, carry, weigh, forward transform.

#include "rings.cl"
#include "pass/fused_carry.cl"

// A recorded launch cannot change its arguments, so it takes its step from a `list`. That is null for the others.
KERNEL void columns(COLUMN_PARAMETERS, DeviceStep step, global const RecordedSteps* list, uint index) {
  SCRATCH(ColumnScratch, scratch);
  const ColumnWork work = COLUMN_WORK(scratch);
  const uint me = get_local_id(0), group = get_group_id(0);
  if (DEPENDENT) {
    allowNextLaunch();
    if (startsWithPass(group)) prefetchColumnGroup(work, group, me);
    awaitLaunchBefore();
  }
  if ((SCALED || WATCHED || CHECKED) && list) step = list->of[index];
  const uint turn = placeInLaunch(scratch, status, COLUMN_GROUPS + 1);
  stagger(turn);
  carryColumns(work, turn, me, step);
  releaseMailboxes(work.link, turn, me);
}
