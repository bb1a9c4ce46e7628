// A work-group's turn in the column pass with the carry fused in.

#include "pass/column_group.cl"

// Work-groups that start together on a unit stay in step, and all want memory or all want arithmetic.
INLINE void stagger(uint turn) {
  if (turn >= UNITS && turn < (STAGGER ? GROUPS_AT_ONCE : 0)) idle(turn / UNITS * STAGGER);
}

// The pass has COLUMN_GROUPS + 1 turns, each followed by releaseSlots. Turn 0 only sends carries; the last turn
// does its columns again, when the carries that wrap around are known, and so must not write before turn 0 has read:
// that is flag 0.
//
// The slots that turn t has emptied are next filled by turn t + CARRY_RING - 1 and read by the turn after that. Both
// must wait for t, the reader because it would take t's carries for its own: those are flags 2t and 2t + 1.
INLINE void carryColumns(local Columns* scratch, COLUMN_PARAMETERS, uint turn, uint me, Step step) {
  const bool last = turn == COLUMN_GROUPS;
  const uint group = last ? 0 : turn, asReader = me % 2, flag = 2 * (turn + 1 - CARRY_RING - asReader) + asReader;
  const bool waits = me >= THREADS - 2 && turn >= CARRY_RING + asReader && (asReader || !last);
  const Carry seen = waits ? fetchCarry(flagAt(slots, flag)) : NO_CARRY;
  openColumns(scratch, COLUMN_ARGUMENTS, group, me, true);
  if (waits) awaitFlag(slots, flag, seen, status);
  invertColumns(scratch, COLUMN_ARGUMENTS, group, me);
  if (me == THREADS - 1 && turn == 0) raiseFlag(slots, 0);
  SHARE(item, me, ITEMS) {
    Word words[LEGS][CHAIN];
    Carry carries[LEGS];
    takeWords(scratch, COLUMN_ARGUMENTS, group, item, step, words, carries);
    if (!last) sendCarries(slots, carries, group, item);
    if (turn) putWords(scratch, COLUMN_ARGUMENTS, group, fresh(item), words, true);
  }
  if (me == THREADS - 1 && last) awaitFlag(slots, 0, NO_CARRY, status);
  closeColumns(scratch, COLUMN_ARGUMENTS, group, fresh(me), turn != 0);  // PoCL miscompiles an earlier return
}

INLINE void releaseSlots(global Carry* slots, uint turn, uint me) {
  if (me >= THREADS - 2 && turn && turn + CARRY_RING <= COLUMN_GROUPS) raiseFlag(slots, 2 * turn + me % 2);
}
