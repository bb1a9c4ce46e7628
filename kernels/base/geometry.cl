// The shape of the transform. The host defines the plan's sizes and knobs; everything here follows from them.
//
// N words are N/2 complex values in a matrix of COLUMN_LENGTH rows. A *line* is a column or a row, transformed in two
// to four *stages*. Stage s cuts each of the line's BLOCKS(s) blocks into RADIX(s) blocks of STRIDE(s) values, as
// x^n - c splits into its factors; docs/how-it-works.md has the mathematics.
//
// The matrix is a polynomial modulo x^n - 1 or, in a NEGACYCLIC plan, modulo x^n + 1. There frequencies are k + 1/2,
// and what goes once around the matrix changes its sign: positions repeat only after two TOURS.
#define TOURS (1 + NEGACYCLIC)

enum { COLUMN, ROW };
#define OF(line, name) ((line) == ROW ? ROW_##name : COLUMN_##name)
#define BYTE(list, i) ((int)((list) >> 8 * (i)&255))

#define STAGES(line) OF(line, STAGES)
#define RADIX(line, s) BYTE(OF(line, RADICES), s)
#define RADIX_BEFORE(line, s, end) ((s) < (end) ? RADIX(line, s) : 1)
#define BLOCKS(line, s) \
  (RADIX_BEFORE(line, 0, s) * RADIX_BEFORE(line, 1, s) * RADIX_BEFORE(line, 2, s) * RADIX_BEFORE(line, 3, s))
#define STRIDE(line, s) (OF(line, LENGTH) / BLOCKS(line, (s) + 1))
#define LAST_RADIX(line) RADIX(line, STAGES(line) - 1)
#define LAST_BLOCKS(line) (OF(line, LENGTH) / LAST_RADIX(line))

// Leg CENTRE + j of a butterfly is multiplied by c^j, where c is its block's root and |j| <= POWERS.
#define CENTRE(radix) (((radix)-1) / 2)
#define POWERS(radix) ((radix) / 2)

// Every stage but the last joins only cells that are equal modulo the last radix, which make a *plane*. COLUMN_PLANES
// is that radix, and each plane then lies in local memory as a line of its own; or it is 1, and columns lie whole.
#define ROW_PLANES 1
#define PLANES(line) OF(line, PLANES)
#define LOCAL_LENGTH(line) (OF(line, LENGTH) / PLANES(line))
#define LOCAL_STRIDE(line, s) (STRIDE(line, s) / PLANES(line))

// How many lines lie in local memory together: one or both *sides* of a row pair, or plane after plane of the columns.
#define COLUMN_LINES (COLUMN_PLANES * COLUMNS)
#define LINES(line) OF(line, LINES)

// The stages between the first and the last keep their roots in local memory, one table after the other.
#define STAGE_ROOTS(line, s) (BLOCKS(line, s) * POWERS(RADIX(line, s)))
#define INNER_ROOTS_BEFORE(line, s) (((s) > 1 ? STAGE_ROOTS(line, 1) : 0) + ((s) > 2 ? STAGE_ROOTS(line, 2) : 0))
#define INNER_ROOTS(line) INNER_ROOTS_BEFORE(line, STAGES(line) - 1)

// A statement for each inner stage s. NVIDIA's compiler unrolls no loop whose count comes from an enclosing loop.
#define AT_INNER_STAGE(line, s, stage, statement) \
  if (stage + 1 < STAGES(line)) {                 \
    const int s = stage;                          \
    statement;                                    \
  }
#define INNER_STAGES(line, s, statement) AT_INNER_STAGE(line, s, 1, statement) AT_INNER_STAGE(line, s, 2, statement)
#define INNER_STAGES_BACK(line, s, statement) \
  AT_INNER_STAGE(line, s, 2, statement) AT_INNER_STAGE(line, s, 1, statement)

// The odd part ODD of the last column radix needs no twiddles where it shares no factor with the rest, B, of the
// column's length (Good's prime-factor algorithm). In return a column is *skewed*: cell a ODD + b holds row
// a ODD + b (SKEW + 1) of the matrix, where SKEW + 1 is 0 modulo TOURS B and 1 modulo ODD. In other plans ODD is 1 and
// SKEW is 0.
//
// With a finite ring the rows lose their roots of odd order too, since conjugation would not invert those. Output b of
// that odd transform is modulo x^L - v w^b, for the root w of order ODD. With TWIST = 1 / L modulo ODD, let
// x = y w^(b TWIST): it is then modulo y^L - v, and column c has the factor w^(b c TWIST). That factor costs nothing,
// as it comes from shifting the column's inputs by c TWIST places. In plans without a finite ring, TWIST is 0.
#define TWIDDLED_LEGS (LAST_RADIX(COLUMN) / ODD)

// Rows and cells are counted over all tours, so number i + COLUMN_LENGTH is the negative of number i.
#define TOURED_ROWS (TOURS * COLUMN_LENGTH)
INLINE uint rowOfCell(uint cell) { return SKEW ? (cell + cell % ODD * SKEW) % TOURED_ROWS : cell; }
// The cell that holds the row before that one. The last row comes before row 0.
INLINE uint cellAbove(uint cell) {
  const uint row = rowOfCell(cell) + TOURED_ROWS - 1;
  return (row + row % ODD * (SKEW ? TOURED_ROWS - SKEW : 0)) % TOURED_ROWS;
}

// The ways to run a stage; see BUTTERFLY in transform/butterfly.cl.
enum { TO_LOOSE, TO_SUMS, INVERSE };
#define WAY(line, s, inverse) \
  ((inverse) ? INVERSE : (line) == COLUMN && TWIDDLED_LEGS == 1 && (s) + 2 == STAGES(line) ? TO_SUMS : TO_LOOSE)

// The last column stage pairs its blocks of opposite frequencies: k with -k, or with -1 - k in a NEGACYCLIC plan. Those
// that are their own partner are stored twice.
#define BLOCK_PAIRS (LAST_BLOCKS(COLUMN) / 2 + !NEGACYCLIC)
#define ROW_PAIRS (BLOCK_PAIRS * LAST_RADIX(COLUMN))
#define COLUMN_GROUPS (MIDDLE_LENGTH * ROW_LENGTH / COLUMNS)

// Device memory holds tiles of a row pair by a group's columns, RUN of them side by side. Tiles of 32 bytes or less
// come in *stacks* of two row pairs, so that a column group touches half as many cache lines. The last stack may be
// half empty.
#define TILE (2 * COLUMNS)
#define STORED_PAIRS ((ROW_PAIRS + STACK - 1) / STACK * STACK)
INLINE uint tileAt(uint rowPair, uint group) {
  const uint stack = (group / RUN * (STORED_PAIRS / STACK) + rowPair / STACK) * RUN + group % RUN;
  return (stack * STACK + rowPair % STACK) * TILE;
}
// How far a column group's i-th value, counted tile by tile, lies after its first.
INLINE uint columnCellAt(uint i) { return i + (i - i % (STACK * TILE)) * (RUN - 1); }

// An item of the last column stage is a block of one column. The block of frequency -k is conjugated on its way, so
// from there on it takes the same roots as block k. In a cyclic plan, blocks 0 and LAST_BLOCKS / 2 are their own
// partners: they share the threads of one pair, and each writes both sides of its rows.
#define LAST_COLUMN_ITEMS (LAST_BLOCKS(COLUMN) * COLUMNS)
typedef struct {
  uint group, column, k, side, position;
  uint cell;  // of its first leg, for columnCellAt
  bool ownPartner;
} ColumnBlock;

INLINE ColumnBlock columnBlock(uint group, uint item) {
  const int blocks = LAST_BLOCKS(COLUMN);
  const bool ownPartner = !NEGACYCLIC && item < TILE, second = item / COLUMNS % 2;
  const uint cell = item + (ownPartner && second ? blocks / 2 * TILE - COLUMNS : 0), k = cell / TILE;
  const uint side = second && !ownPartner, digits = side ? blocks - NEGACYCLIC - k : k;
  uint position = 0;
  EACH(s, STAGES(COLUMN) - 1) position += digits / BLOCKS(COLUMN, s) % RADIX(COLUMN, s) * LOCAL_STRIDE(COLUMN, s);
  return (ColumnBlock){group, item % COLUMNS, k, side, position, cell, ownPartner};
}

// A row pair's values counted tile by tile, both sides together.
INLINE uint cellAt(uint rowPair, uint cell) { return tileAt(rowPair, cell / TILE) + cell % TILE; }

// The same for a work-group's row, which is a part of a row pair where the plan has middle passes.
INLINE uint rowCellAt(uint row, uint cell) {
  return cellAt(row / MIDDLE_LENGTH, row % MIDDLE_LENGTH * 2 * ROW_LENGTH + cell);
}

// A prepared register holds each side's spectrum in turn: output i of last-stage block b is cell i LAST_BLOCKS + b.
INLINE uint preparedAt(uint row, int side, uint cell) { return rowCellAt(row, side * ROW_LENGTH + cell); }
