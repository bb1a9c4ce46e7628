// Where a word lies: its length in bits and its weight in each ring (Crandall and Fagin, "Discrete weighted transforms
// and large-integer arithmetic", 1994).
//
// Word i starts at bit ceil(p i / N). Its *phase* is f(i) = ceil(p i / N) - p i / N, held in units of 2^-32, and its
// weight is 2^f(i). As f(i + j) = f(i) + f(j) (mod 1), a word's place is joined from three small tables.

#define LEGS RADIX(COLUMN, 0)
#define ITEMS STRIDE(COLUMN, 0)
#define SPAN (2 * COLUMNS)  // the consecutive words that a thread holds of each of its legs

// The first stage's items go plane by plane. Leg j of an item is the cell ITEMS j + cellOfItem(item).
#define PLANE_ITEMS LOCAL_STRIDE(COLUMN, 0)
INLINE uint planeOf(uint item) { return COLUMN_PLANES > 1 ? item / PLANE_ITEMS : 0; }
INLINE uint inPlane(uint item) { return COLUMN_PLANES > 1 ? item % PLANE_ITEMS : item; }
INLINE uint cellOfItem(uint item) { return inPlane(item) * COLUMN_PLANES + planeOf(item); }
INLINE uint itemOfCell(uint cell) { return cell % COLUMN_PLANES * PLANE_ITEMS + cell % ITEMS / COLUMN_PLANES; }

// Mesa leaves the padding at a struct's end out of an argument's size, so that is spelled out.
#define WEIGHT_MEMBER(r) r##_Weight r;
#define UNUSED_IN_PLACE ((HOST_PLACE_BYTES - 16 * HAS_f64 - 8 * HAS_f32) / 4 - HAS_m31 - HAS_m61 - 1)
typedef struct {
  EACH_RING(WEIGHT_MEMBER)
  uint phase;  // rounded up, so that a sum wraps exactly when the true one does
#if UNUSED_IN_PLACE
  uint unused[UNUSED_IN_PLACE];
#endif
} __attribute__((aligned(16))) Place;
CHECK(sizeof(Place) == HOST_PLACE_BYTES);

typedef struct {
  Place items[ITEMS];
  Place columns[COLUMN_GROUPS * SPAN];
} Places;

// What all threads share comes as a kernel argument, which is the cheapest memory to read.
typedef struct {
  Place legs[LEGS];
  uint longerBelow;  // a word has WORD_BITS bits, and one more when its phase is below this
  uint unused[3];
} LegPlaces;

INLINE Place joinPlaces(Place a, Place b) {
  Place sum;
  sum.phase = addWide((int2)(a.phase, 0), (int2)(b.phase, 0));
#define JOIN(r) sum.r = r##_joinWeights(a.r, b.r, (uint2)(a.phase, b.phase));
  EACH_RING(JOIN)
#undef JOIN
  return sum;
}

// Because legs count from their centre, the words lie rotated in the matrix: word 0 has position FIRST_WORD_AT.
// Positions are counted over all tours, so the one that lies WORDS after a word's holds its negative.
#define WORDS (COLUMN_LENGTH * COLUMN_GROUPS * SPAN)
INLINE uint wordPosition(uint group, uint item, int leg, int k) {
  return (rowOfCell(leg * ITEMS + cellOfItem(item)) * COLUMN_GROUPS + group) * SPAN + k;
}
