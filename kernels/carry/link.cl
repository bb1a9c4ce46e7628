// Carries between work-groups. A thread carries along the SPAN consecutive words that it holds of each leg. What comes
// out of the end goes through device memory to the same thread of the next group, which spreads it over its first
// SPREAD + 1 words. So the carries that a group sends do not wait for those that it receives.
//
// The fused pass has COLUMN_GROUPS + 1 *turns*. Turn 0 only sends. The last turn does the same columns again, once the
// carries that wrap around are known. With W = CARRY_WINDOW, the carries of turn t lie in row t mod W of the
// *mailboxes*, so that they stay in cache:
//
//   turn t          ... send to row r ...
//   turn t + 1              ... receive from row r, empty it ... release
//   turn t + W                              await the release of t + 1 ... send to row r ...
//   turn t + W + 1                          await the release of t + 1 ........ receive from row r ...
//
// Each half of a mailbox holds NO_CARRY while it is empty, so a carry is its own flag and needs no fence. The reader
// must await the release too, or it could take the carries of turn t for its own. Each turn releases once in each pass,
// by adding 1 to its counter: turn u has done so in this pass when its counter is ahead of that of the turn that waits.
//
// Where the groups run ALL_AT_ONCE, the first can wait for the very last. The last turn then sends as well, and there
// is no turn 0 and nothing to release.

// EMPTY_MAILBOX in each half, so that kernels with short and with long carries can share the buffer.
#define NO_CARRY ((long)((ulong)EMPTY_MAILBOX << 32 | EMPTY_MAILBOX))

// An item's carries, one for each leg. They travel in mailboxes of 16 bytes, a row of which is MAILBOXES by ITEMS.
#define PER_HALF (8 / (int)sizeof(Carry))
#define MAILBOXES ((LEGS + 2 * PER_HALF - 1) / (2 * PER_HALF))
typedef struct {
  Carry of[MAILBOXES * 2 * PER_HALF];
} Carries;

INLINE Carries zeroCarries() {
  Carries carries;
  EACH(i, MAILBOXES * 2 * PER_HALF) carries.of[i] = 0;
  return carries;
}

// The i-th half of a mailbox, and back. With a union, NVIDIA's compiler would keep copies in memory.
INLINE long packHalf(const Carries* carries, int i) {
  const Carry* at = carries->of + i * PER_HALF;
  return PER_HALF == 1 ? at[0] : as_long((int2)((int)at[0], (int)at[PER_HALF - 1]));
}
INLINE void unpackHalf(Carries* carries, int i, long packed) {
  EACH(j, PER_HALF) carries->of[i * PER_HALF + j] = j ? highHalf(packed) : packed;
}

typedef struct {
  global int* counters;
  global long2* mailboxes;
  global Status* status;
} Link;

INLINE Link linkIn(global char* buffer, global Status* status) {
  return (Link){(global int*)buffer, (global long2*)(buffer + LINK_COUNTER_BYTES(COLUMN_GROUPS)), status};
}

INLINE global long2* mailboxesOf(Link link, uint group, uint item) {
  return link.mailboxes + group % CARRY_WINDOW * (MAILBOXES * ITEMS) + item;
}

// Item i of group g takes its carries from item i of group g - 1. Group 0 takes them from the last group, from the item
// that holds the row above: its leg j takes the carry of leg legAbove + j, counted over all tours.
typedef struct {
  global long2* mailboxes;
  uint legAbove;
} Sender;

INLINE Sender senderTo(Link link, uint group, uint item) {
  uint before = group - 1, legAbove = 0;
  if (group == 0) {
    const uint above = cellAbove(cellOfItem(fresh(item)));  // the other groups would work it out too
    before = COLUMN_GROUPS - 1;
    item = itemOfCell(above);
    legAbove = above / ITEMS;
  }
  return (Sender){mailboxesOf(link, before, item), legAbove};
}

INLINE void sendCarries(Link link, Carries carries, uint group, uint item) {
  if (STALL && group == 1) return;
  EACH(i, MAILBOXES)
    publishPair(mailboxesOf(link, group, item) + i * ITEMS,
                (long2)(packHalf(&carries, 2 * i), packHalf(&carries, 2 * i + 1)));
}

// Receiving takes two steps, so that work can hide the first look.
INLINE Carries lookForCarries(Sender sender) {
  Carries carries;
  EACH(i, MAILBOXES) {
    const long2 pair = fetchPair(sender.mailboxes + i * ITEMS);
    unpackHalf(&carries, 2 * i, pair.x);
    unpackHalf(&carries, 2 * i + 1, pair.y);
  }
  return carries;
}
INLINE bool isMissing(Carries seen) {
  bool missing = false;
  EACH(i, 2 * MAILBOXES) missing |= seen.of[i * PER_HALF] == (Carry)NO_CARRY;
  return missing;
}
INLINE Carries receiveCarries(Link link, Sender sender, Carries seen) {
  for (uint polls = 0; isMissing(seen) && keepWaiting(&polls, link.status);) seen = lookForCarries(sender);
  EACH(i, MAILBOXES) publishPair(sender.mailboxes + i * ITEMS, NO_CARRY);

    // As 2^p = 1 or -1, row 0 takes the carry of the last row.
#pragma unroll 1
  for (uint first = sender.legAbove; first % (TOURS * LEGS); ++first) {
    const Carries old = seen;
    EACH(leg, LEGS) seen.of[leg] = old.of[(leg + LEGS - 1) % LEGS];
    if (NEGACYCLIC) seen.of[0] = -seen.of[0];
  }
  return seen;
}

// One thread's wait for the release of another turn. It takes two steps, so that work can hide the first loads.
typedef struct {
  int other;  // negative for no wait
  uint own, seen;
} Wait;

INLINE Wait beginWait(Link link, uint turn, int other) {
  Wait wait = {other, 0, 0};
  if (other >= 0) {
    wait.own = fetch(link.counters + turn);
    wait.seen = acquire(link.counters + other);
  }
  return wait;
}
INLINE void endWait(Link link, Wait wait) {
  if (wait.other >= 0) awaitCount(link.counters + wait.other, wait.own + 1, wait.seen, link.status);
}

// The turn that a thread awaits, or -1. The last thread guards its own turn's sending, and the one before receiving.
INLINE int mailboxesEmptiedBy(uint turn, uint me) {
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
