// Carries between work-groups. A thread carries along the SPAN consecutive words that it holds of each leg. What comes
// out of the end goes through device memory to the same thread of the next group, which spreads it over its first
// SPREAD + 1 words. So the carries that a group sends do not wait for those that it receives.
//
// The fused pass has COLUMN_GROUPS + 1 *turns*. Turn 0 only sends. The last turn does the same columns again, once the
// carries that wrap around are known. With W = CARRY_WINDOW, the carries of turn t lie in row t mod W of the slots, so
// that they stay in cache:
//
//   turn t          ... send to row r ...
//   turn t + 1              ... receive from row r, empty it ... release
//   turn t + W                              await the release of t + 1 ... send to row r ...
//   turn t + W + 1                          await the release of t + 1 ........ receive from row r ...
//
// A slot holds NO_CARRY while it is empty, so a carry is its own flag and needs no fence. The reader must await the
// release too, or it could take the carries of turn t for its own. Each turn releases once in each pass, by adding 1 to
// its counter: turn u has done so in this pass when its counter is ahead of that of the turn that waits.
//
// Where the groups run ALL_AT_ONCE, the first can wait for the very last. The last turn then sends as well, and there
// is no turn 0 and nothing to release.

#define fetchCarry PASTE(fetch, CARRY)
#define publishCarry PASTE(publish, CARRY)

// EMPTY_SLOT in each half, so that kernels with short and with long carries can share the buffer.
#define NO_CARRY ((Carry)((ulong)EMPTY_SLOT << 32 | EMPTY_SLOT))

typedef struct {
  global int* counters;
  global Carry* slots;
  global Status* status;
} Link;

INLINE Link linkIn(global char* buffer, global Status* status) {
  return (Link){(global int*)buffer, (global Carry*)(buffer + LINK_COUNTER_BYTES(COLUMN_GROUPS)), status};
}

INLINE void sendCarries(Link link, const Carry* carries, uint group, uint item) {
  if (STALL && group == 1) return;
  global Carry* slots = link.slots + group % CARRY_WINDOW * COLUMN_LENGTH + item;
  EACH(leg, LEGS) publishCarry(slots + leg * ITEMS, carries[leg]);
}

// The slot of the span before this one. That is the same row's in the group before; for the first group, the row above
// in the last group; and for the very first span, since 2^p = 1, the very last.
INLINE global Carry* slotBefore(Link link, uint group, uint item, int leg) {
  const uint sender = group ? group - 1 : COLUMN_GROUPS - 1, rowsUp = group ? 0 : 1;
  const bool wraps = leg == 0 && group == 0 && item == 0;
  global Carry* first = link.slots + (int)(sender % CARRY_WINDOW * COLUMN_LENGTH + item - rowsUp);
  return first + (wraps ? COLUMN_LENGTH : leg * ITEMS);
}

INLINE void receiveCarries(Link link, Carry* carries, uint group, uint item) {
  uint polls = 0;
  bool missing;
  do {
    missing = false;
    EACH(leg, LEGS) {
      carries[leg] = fetchCarry(slotBefore(link, group, item, leg));
      missing |= carries[leg] == NO_CARRY;
    }
  } while (missing && keepWaiting(&polls, link.status));
  EACH(leg, LEGS) publishCarry(slotBefore(link, group, item, leg), NO_CARRY);
}

// One thread's wait for the release of another turn. It takes two steps, so that work can hide the first loads.
typedef struct {
  int other;  // negative for no wait
  uint own, seen;
} Wait;

INLINE Wait beginWait(Link link, uint turn, int other) {
  Wait wait = {other, 0, 0};
  if (other >= 0) {
    wait.own = fetch_int(link.counters + turn);
    wait.seen = acquire(link.counters + other);
  }
  return wait;
}
INLINE void endWait(Link link, Wait wait) {
  if (wait.other >= 0) awaitCount(link.counters + wait.other, wait.own + 1, wait.seen, link.status);
}

// Whom a thread awaits before its turn touches the slots: the last thread guards sending, and the one before receiving.
INLINE int slotsEmptiedBy(uint turn, uint me) {
  if (CARRY_WINDOW == COLUMN_GROUPS) return -1;
  const bool guardsSending = me == THREADS - 1 && turn != COLUMN_GROUPS, guardsReceiving = me == THREADS - 2;
  const int other = turn - CARRY_WINDOW + guardsSending;
  return (guardsSending || guardsReceiving) && other > 0 ? other : -1;
}

// By one thread, after a GLOBAL_BARRIER. Nobody awaits the last turns, so they only keep count.
INLINE void release(Link link, uint turn) {
  if (turn + CARRY_WINDOW <= COLUMN_GROUPS) releaseIncrement(link.counters + turn);
  if (turn + CARRY_WINDOW > COLUMN_GROUPS) atomic_inc(link.counters + turn);
}
