// A work-group's turn in the column pass with the carry fused in. carry/link.cl has the protocol.

#include "pass/column_words.cl"

// Whether a work-group starts as soon as its pass does, and not in the place of one that has ended.
INLINE bool startsWithPass(uint turn) { return turn < min(GROUPS_AT_ONCE, COLUMN_GROUPS); }

// Work-groups that start together on a unit stay in step, and all want memory or all want arithmetic.
INLINE void stagger(uint turn) {
  if (turn >= UNITS && turn < (STAGGER ? GROUPS_AT_ONCE : 0)) idle(turn / UNITS * STAGGER);
}

// Where work-groups may start in any order, a ticket makes sure that the one waited for is running.
INLINE uint placeInLaunch(local ColumnScratch* scratch, global Status* status, uint groups) {
  if (!TICKETS) return get_group_id(0);
  if (get_local_id(0) == 0) {
    scratch->cells.ticket = atomic_inc(&status->tickets);
    if (scratch->cells.ticket == groups - 1) atomic_xchg(&status->tickets, 0);
  }
  BARRIER();
  const uint ticket = sameForAll(scratch->cells.ticket);
  BARRIER();
  return min(ticket, groups - 1);  // a fault in the counter must not lead beyond the buffers
}

// The last turns have no columns left to prefetch, and go on with the first rows, most of which is written by then.
// That costs M61 more than it gains, and a DEPENDENT or joined row pass starts early enough to do without.
INLINE void prefetchFirstRows(ColumnWork work, uint turn, uint me) {
#if COLUMN_AHEAD && MIDDLE_LENGTH == 1 && !HAS_m61 && !DEPENDENT && !defined(JOB)
  const uint row = turn + COLUMN_AHEAD - (COLUMN_GROUPS + 1);
  if (row < ROW_PAIRS) prefetchRowGroup(work, row, fresh(me));
#endif
}

// `early` is the place of the thread's first item.
INLINE Item itemWith(ColumnWork work, uint index, Place early) {
  if (LOADS_EARLY && ITEMS <= THREADS) return (Item){index, early};
  return itemAt(work, index);
}

// Turn 0 empties no mailboxes. Its release says instead that it has read the data, which the last turn overwrites.
INLINE void carryColumns(ColumnWork work, uint turn, uint me, DeviceStep step) {
  const bool last = turn == COLUMN_GROUPS, leader = me == THREADS - 1;
  Legs legs;
  Wait forMailboxes = {-1};
  if (me >= THREADS - 2) forMailboxes = beginWait(work.link, turn, mailboxesEmptiedBy(turn, me));
  const Place early = work.places->items[me % ITEMS];
  openColumns(&work, last ? 0 : turn, me, true);
  endWait(work.link, forMailboxes);
  invertColumns(work, &legs, me);
  if (!ALL_AT_ONCE && leader && turn == 0) release(work.link, 0);

  Checksums sums = {{0}};
  SHARE(item, me, ITEMS) {
    Word words[LEGS][SPAN];
    takeWords(work, &legs, itemWith(work, item, early), step, words, ALL_AT_ONCE || !last, &sums);
    if (ALL_AT_ONCE || turn) putWords(work, &legs, itemWith(work, fresh(item), early), words, true, &sums);
  }
  prefetchFirstRows(work, turn, me);
  if (!ALL_AT_ONCE && leader && last) endWait(work.link, beginWait(work.link, turn, 0));
  closeColumns(work, &legs, fresh(me), ALL_AT_ONCE || turn);  // PoCL miscompiles an earlier return
  postChecksums(work, sums, step.entry, fresh(me), ALL_AT_ONCE || turn);
}

// Follows carryColumns. A release waits for the thread's stores, which costs least when nothing else is left to do.
INLINE void releaseMailboxes(Link link, uint turn, uint me) {
  if (!ALL_AT_ONCE && me == THREADS - 1 && turn) release(link, turn);
}
