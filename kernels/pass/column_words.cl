// Between a column group's two transforms: from its first stage to carried words, and back.

#include "pass/column_group.cl"

// An item of the first stage, and the place of its first word.
typedef struct {
  uint index;
  Place place;
} Item;

INLINE Item itemAt(ColumnWork work, uint index) { return (Item){index, work.places->items[index]}; }
INLINE Place placeOf(ColumnWork work, Item item, int leg, int k) {
  Place place = joinPlaces(item.place, SPAN_PLACES(work)[k]);
  if (leg) place = joinPlaces(place, work.legPlaces->legs[leg]);
  UPSET(WORD_PLACE, work.roots, &place, 1);
  return place;
}
INLINE bool isLonger(ColumnWork work, Place place) { return place.phase < work.legPlaces->longerBelow; }

#include "carry/checksum.cl"

// Adds carries to the words from `first` on. What is left after SPREAD words is small, and the next word keeps it.
INLINE void spreadCarries(ColumnWork work, Item item, Word words[LEGS][SPAN], int first, Carries carries,
                          Tally* tally) {
  EACH(leg, LEGS) {
    EACH(i, SPREAD) {
      const int k = first + i;
      const bool longer = isLonger(work, placeOf(work, item, leg, k));
      countValue(work, item, tally, leg, k, carries.of[leg]);
      UPSET(CARRY_SPREAD, work.roots, carries.of + leg, 1);
      words[leg][k] = splitWord((Coefficient){words[leg][k], 0}, carries.of + leg, longer);
    }
    countValue(work, item, tally, leg, first + SPREAD, carries.of[leg]);
    words[leg][first + SPREAD] += (Word)carries.of[leg];
  }
}

// Ends the inverse transform and carries along the item's spans. Returns the carries out of their ends, and may `send`
// them. With FIRST_CARRIED = COLUMNS / 2, the second half of each span goes first, so that they are sent sooner; the
// carries out of the first half are then spread over the second.
// A SCALED kernel applies the step's factor. A WATCHED one reports round-off; that or a CHECKED one adds the addend.
INLINE Carries takeWords(ColumnWork work, Legs* legs, Item item, DeviceStep step, Word words[LEGS][SPAN], bool send,
                         Checksums* sums) {
  global uint* reported = &work.link.status->roundOffBits;
  const uint known = WATCHED ? fetch((global int*)reported) : 0;  // spares most threads an atomic operation
  uint worst = 0;
  Carries carries = zeroCarries(), outgoing;
  Tally tally = {OF_CARRIES};
  EACH(nth, COLUMNS) {
    const int column = (FIRST_CARRIED + nth) % COLUMNS;
    moveLegs(work, false, legs, column, item.index, false);
    firstColumnStage(work, legs, column, true);
    EACH(i, 2 * LEGS) {
      const int leg = i / 2, imaginary = i % 2, k = 2 * column + imaginary;
      const Place place = placeOf(work, item, leg, k);
#define RESIDUE(r) imaginary ? legs->r[column][leg].y : legs->r[column][leg].x,
      RoundOff roundOff;
      Coefficient c = combine((Residues) { EACH_RING(RESIDUE) }, place, &roundOff);
#undef RESIDUE
      worst = max(worst, leadingBits(roundOff));
      if (SCALED) c = (Coefficient){c.low * step.factor, c.high * step.factor};
      UPSET(COEFFICIENT, work.roots, &c, 1);
      if (k != 0 && k != 2 * FIRST_CARRIED) countValue(work, item, &tally, leg, k, carries.of[leg]);
      words[leg][k] = splitWord(c, carries.of + leg, isLonger(work, place));
      UPSET(CARRY_ALONG, work.roots, carries.of + leg, 1);
    }
    if (column == COLUMNS - 1) {
      outgoing = carries;
      carries = zeroCarries();
      if (send) sendCarries(work.link, outgoing, work.group, item.index);
    }
  }
  if (FIRST_CARRIED) spreadCarries(work, item, words, 2 * FIRST_CARRIED, carries, &tally);
  addTally(work, item, &tally, 1, SPAN, sums);
  UPSET(WORDS_CARRIED, work.roots, words[0], LEGS * SPAN);

  if (WATCHED && floatBits(worst) > known) atomic_max(reported, floatBits(worst));
  // The addend is not carried: for LL it is -2 * 2^s with s < b, so one word of b bits may reach 3 * 2^(b-1).
  if ((WATCHED || CHECKED) && step.addendAt / SPAN % COLUMN_GROUPS == work.group) {
    EACH(i, LEGS * SPAN) {
      const uint position = wordPosition(work.group, item.index, i / SPAN, i % SPAN);
      if (step.addendAt == position) words[i / SPAN][i % SPAN] += (Word)step.addend;
      if (NEGACYCLIC && abs_diff(step.addendAt, position) == WORDS) words[i / SPAN][i % SPAN] -= (Word)step.addend;
    }
  }
  return outgoing;
}

// Weighs the item's words and begins the forward transform, `withCarries` from the previous group. The columns that
// those do not reach go first, which gives them time to arrive.
INLINE void putWords(ColumnWork work, Legs* legs, Item item, Word words[LEGS][SPAN], bool withCarries,
                     Checksums* sums) {
  const Sender sender = senderTo(work.link, work.group, item.index);
  Carries seen;
  Tally ofCarries = {OF_CARRIES}, ofWords = {OF_WORDS};
  if (withCarries && FIRST_CARRIED) seen = lookForCarries(sender);
  EACH(back, COLUMNS) {
    const int column = COLUMNS - 1 - back;
    if (withCarries && column == SPREAD / 2) {
      if (!FIRST_CARRIED) seen = lookForCarries(sender);
      spreadCarries(work, item, words, 0, receiveCarries(work.link, sender, seen), &ofCarries);
      addTally(work, item, &ofCarries, 0, SPREAD + 1, sums);
    }
    EACH(leg, LEGS) {
      const Place even = placeOf(work, item, leg, 2 * column), odd = placeOf(work, item, leg, 2 * column + 1);
      EACH(i, 2) countValue(work, item, &ofWords, leg, 2 * column + i, words[leg][2 * column + i]);
      UPSET(WORD_COUNTED, work.roots, words[leg] + 2 * column, 2);
#define WEIGH(r)         \
  legs->r[column][leg] = \
      (r##_Elem)(r##_weigh(words[leg][2 * column], even.r), r##_weigh(words[leg][2 * column + 1], odd.r));
      EACH_RING(WEIGH)
#undef WEIGH
    }
    firstColumnStage(work, legs, column, false);
    moveLegs(work, false, legs, column, item.index, true);
  }
  addTally(work, item, &ofWords, 0, SPAN, sums);
}
