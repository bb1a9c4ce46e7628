// Carries. A thread holds CHAIN consecutive words of each of its legs, and carries along each such chain. What comes
// out of the end goes through device memory to the same thread of the next work-group, which spreads it over its first
// SPREAD + 1 words. Words are balanced: one of b bits lies within 2^(b-1) of zero, but for that last small addition.

typedef CARRY Carry;
#define fetchCarry IN_RING(fetch, CARRY)
#define publishCarry IN_RING(publish, CARRY)

// The slots are a ring of CARRY_RING groups' carries, small enough to stay in cache, and then two flags a group.
// An empty slot holds NO_CARRY, and the reader puts that back: no flag and no fence. A long one is two short ones.
#define NO_CARRY ((Carry)0x8000000080000000ul)

// x <- x * factor + addend, the addend going to the word at one position.
typedef struct {
  long addend;
  uint addendAt;
  uint factor;
} Step;

// The low `bits` bits of c + carry. The rest is the new carry.
INLINE Word splitWord(Coefficient c, Carry* carry, uint bits) {
  long sum = c.low + *carry;
#if WORD_BITS > 32  // only the high half is cut
  int high = signedLow(highHalf(sum), bits - 32);
  *carry = c.high * (int)fresh(1 << (61 - bits)) + ((highHalf(sum) >> (bits - 32)) + (high < 0));
  return as_long((int2)((int)sum, high));
#else
  // Short words round ties to even. A mean of -1/2 would otherwise swamp the coefficients of a long transform.
  const int up = WORD_BITS < 10 ? ~(int)sum >> bits & 1 : 0;
  Word word = WORD_BITS < 31 ? signedLow((int)sum - up, bits) + up : shiftRight(shiftLeft(sum, 64 - bits), 64 - bits);
  *carry = (Carry)shiftRight(sum, bits) + (word < 0) + (Carry)((ulong)c.high << (61 - bits));
  return word;
#endif
}

// Waiting on another work-group is outside OpenCL's guarantees, so every wait is bounded. One that runs out tells the
// host, which falls back to separate kernels, and ends all the others.
INLINE bool keepWaiting(uint* spins, volatile global Status* status) {
  nap();  // polling without a pause slows down those who are waited for
  if (++*spins % 1024) return true;
  if (*spins >= SPIN_LIMIT) status->stalled = 1;
  return !status->stalled;
}

INLINE void sendCarries(global Carry* slots, const Carry* carries, uint group, uint item) {
  slots += group % CARRY_RING * COLUMN_LENGTH + item;
  EACH(leg, LEGS) publishCarry(slots + leg * ITEMS, carries[leg]);
}

// The first group's chains continue those of the last group, one row up.
INLINE void receiveCarries(global Carry* slots, Carry* carries, uint group, uint item, global Status* status) {
  slots += (int)((group ? group - 1 : COLUMN_GROUPS - 1) % CARRY_RING * COLUMN_LENGTH + item) - !group;
#define CARRY_SLOT(leg) (slots + (leg || group || item ? leg * ITEMS : COLUMN_LENGTH))
  uint spins = 0;
  bool missing;
  do {
    missing = false;
    EACH(leg, LEGS) carries[leg] = fetchCarry(CARRY_SLOT(leg)), missing |= carries[leg] == NO_CARRY;
  } while (missing && keepWaiting(&spins, status));
  EACH(leg, LEGS) publishCarry(CARRY_SLOT(leg), NO_CARRY);
}

// Each flag is raised once and awaited once in a pass.
INLINE global Carry* flagAt(global Carry* slots, uint flag) { return slots + CARRY_RING * COLUMN_LENGTH + flag; }
INLINE void raiseFlag(global Carry* slots, uint flag) { announce((global uint*)flagAt(slots, flag)); }
INLINE void awaitFlag(global Carry* slots, uint flag, Carry seen, global Status* status) {
  for (uint spins = 0; seen == NO_CARRY && keepWaiting(&spins, status);) seen = fetchCarry(flagAt(slots, flag));
  publishCarry(flagAt(slots, flag), NO_CARRY);
}
