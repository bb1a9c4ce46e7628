// The column pass in two halves, with the words in device memory between them. `withCarries` they replace the fused
// pass, and no work-group waits for another; without, they read and load a register.

#include "rings.cl"
#include "pass/column_group.cl"

KERNEL void toWords(KERNEL_PARAMETERS, global Word* out, int withCarries, Step step) {
  local Columns columns;
  local Columns* scratch = &columns;
  uint me = get_local_id(0), group = get_group_id(0);
  openColumns(scratch, KERNEL_ARGUMENTS, group, me, true);
  invertColumns(scratch, KERNEL_ARGUMENTS, group, me);
  SHARE(item, me, ITEMS) {
    Word words[LEGS][CHAIN];
    Carry carries[LEGS];
    takeWords(scratch, KERNEL_ARGUMENTS, group, item, step, words, carries);
    if (withCarries) {
      sendCarries(slots, carries, group, item);
    } else {  // words that were carried before leave so little that the last one can keep it
      EACH(leg, LEGS)
        words[leg][CHAIN - 1] +=
            (Word)carries[leg] * ((Word)1 << bitsAt(PLACE(&layout, item, leg, CHAIN - 1), &layout));
    }
    EACH(leg, LEGS) EACH(k, CHAIN) out[wordIndex(group, item, leg, k)] = words[leg][k];
  }
}

KERNEL void fromWords(KERNEL_PARAMETERS, global const Word* in, int withCarries) {
  local Columns scratch;
  uint me = get_local_id(0), group = get_group_id(0);
  openColumns(&scratch, KERNEL_ARGUMENTS, group, me, false);
  BARRIER();
  SHARE(item, me, ITEMS) {
    Word words[LEGS][CHAIN];
    EACH(leg, LEGS) EACH(k, CHAIN) words[leg][k] = in[wordIndex(group, item, leg, k)];
    putWords(&scratch, KERNEL_ARGUMENTS, group, item, words, withCarries);
  }
  closeColumns(&scratch, KERNEL_ARGUMENTS, group, me, true);
}

// Stands in for the row pass when a register is read, added or subtracted.
KERNEL void linear(global char* to, global const char* x, global const char* y, int sign) {
  uint i = get_global_id(0);
#define LINEAR(r) r##_combineLinearly(to, x, y, sign, i);
  if (i < ROW_PAIRS * COLUMN_GROUPS * TILE) { EACH_RING(LINEAR) }
}
