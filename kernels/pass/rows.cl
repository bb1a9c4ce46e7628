// The row pass, for one JOB.

#include "rings.cl"
#include "pass/row_group.cl"

KERNEL void rows(global char* to, global const char* from, global const char* restrict roots, global const char* y,
                 global const char* z) {
  SCRATCH(RowScratches, scratch);
  if (DEPENDENT) {
    allowNextLaunch();
    awaitLaunchBefore();
  }
#if RINGS_APART  // the heaviest ring is the last, and its work-groups come first
  const uint group = get_group_id(0), rowCount = ROW_PAIRS * MIDDLE_LENGTH;
  const RowWork work = {to, from, roots, y, z, group % rowCount};
  uint ringsBefore = 0 EACH_RING(COUNT_RING);
#define STEP(r)                                                          \
  if (group / rowCount == --ringsBefore) {                               \
    r##_transformRow(&scratch->r, work, fresh(get_local_id(0)), JOB);    \
    BARRIER(); /* without it, PoCL miscompiles the barriers before it */ \
  }
  EACH_RING(STEP)
#undef STEP
#else
  transformRows(scratch, (RowWork){to, from, roots, y, z, get_group_id(0)}, get_local_id(0), JOB);
#endif
}
