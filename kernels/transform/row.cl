// A row and its conjugated partner, the two *sides*: forward transform, pointwise product, inverse transform.
//
// With ROW_LINES = 2 both sides lie in local memory. With 1 they take turns there, so that more work-groups fit on a
// unit: side 0 runs up to the last stage, waits in registers while side 1 does the same, and goes back after it.

#define SIDE_TURNS (2 / ROW_LINES)
#if PTX  // the rounds share their code; PoCL miscompiles barriers in such a loop
#define EACH_WITH_BARRIERS(i, count) _Pragma("unroll 1") for (int i = 0; i < (count); ++i)
#else
#define EACH_WITH_BARRIERS(i, count) EACH(i, count)
#endif
#define EACH_TURN(turn) EACH_WITH_BARRIERS(turn, SIDE_TURNS)
// PoCL also miscompiles barriers that depend on a job known only at run time. So there a job with nothing to do, or
// with no product, goes through the motions.
#ifndef MEETS_ALL_BARRIERS
#define MEETS_ALL_BARRIERS 0
#endif
#define FIRST_ITEMS (ROW_LINES * STRIDE(ROW, 0))
#define HELD_BLOCKS ROUNDS(LAST_BLOCKS(ROW))

// A thread loads the first stage's legs of EARLY_ROUNDS rounds at its very start: all rounds if they fit in EARLY_BYTES
// of registers, and otherwise one. That is 128 bytes, or 256 where it costs no occupancy, since the last stage holds
// 2 * 8 values of 16 bytes anyway. With two turns, side 1's legs wait in `held`, which later takes side 0's blocks.
#define EARLY_BYTES (LOADS_EARLY && SIDE_TURNS == 1 && PAIRS == 8 && FIRST_ITEMS % THREADS == 0 ? 256 : 128)
#define EARLY_ROUNDS (ROUNDS(FIRST_ITEMS) * RADIX(ROW, 0) * RING_BYTES <= EARLY_BYTES ? ROUNDS(FIRST_ITEMS) : 1)
#define EARLY_VALUES (EARLY_ROUNDS * RADIX(ROW, 0))
#define HELD_VALUES (HELD_BLOCKS * PAIRS > EARLY_VALUES ? HELD_BLOCKS * PAIRS : EARLY_VALUES)

typedef struct {
  Elem cells[ROW_LINES * LINE_PITCH(ROW)];
#if !ROW_BARE
  RowRoots roots;
#endif
} RowScratch;

INLINE ROW_TABLE const RowRoots* rowRoots(local RowScratch* scratch, RowWork work) {
#if ROW_BARE
  return storedRowRoots(work.roots, work.row);
#else
  return &scratch->roots;
#endif
}

// A first-stage item's leg in device memory and in local memory. Items follow the order of device memory.
INLINE global Elem* firstStageCell(global const char* data, uint row, uint turn, uint item, int leg) {
  const uint cell = ROW_LINES == 2 ? item : item / COLUMNS * TILE + turn * COLUMNS + item % COLUMNS;
  return PART(data, DATA_AT) + rowCellAt(row, cell) + cellAt(0, leg * 2 * STRIDE(ROW, 0));
}
INLINE void moveFirstStage(local RowScratch* scratch, Elem* v, uint item, bool toCells) {
  const uint which = item / COLUMNS % ROW_LINES, i = ROW_LINES == 2 ? item / TILE * COLUMNS + item % COLUMNS : item;
  moveCells(ROW, 0, scratch->cells, v, which, i, toCells);
}
INLINE Elem negateIf(Elem a, uint flag) { return conjugateIf(conjugateIf(a, flag).yx, flag).yx; }
INLINE void loadFirstStage(Elem* v, RowWork work, uint turn, uint item) {
  EACH(leg, RADIX(ROW, 0)) v[leg] = load(firstStageCell(work.from, work.row, turn, item, leg));
  if (!work.other) return;
  EACH(leg, RADIX(ROW, 0)) {
    const Elem term = settle(load(firstStageCell(work.other, work.row, turn, item, leg)));
    v[leg] = unlift(add(settleLifted(v[leg]), negateIf(term, work.subtracts)));
  }
}

INLINE void loadEarlyRounds(Elem* v, RowWork work, uint turn, uint me) {
  EACH(round, EARLY_ROUNDS) {
    const uint item = me + round * THREADS;
    if (IS_ITEM(item, FIRST_ITEMS)) loadFirstStage(v + round * RADIX(ROW, 0), work, turn, item);
  }
}

// FP32 has registers to spare, so the ring after it loads its early rounds meanwhile, a quarter between each two steps.
// All at once they would overflow a home card's first-level cache, and hold up the unit's other work-group.
#define LOADED_AHEAD \
  (HAS_f32 && IN_RING(NUMBER) == 1 && SIDE_TURNS == 1 && STAGES(ROW) > 2 && JOB == SQUARE && !RINGS_APART)
typedef struct {
  Elem of[EARLY_VALUES];
} EarlyLegs;

INLINE void loadQuarter(RowWork work, int quarter, uint me) {
  EACH(i, EARLY_VALUES) {
    const uint item = me + i / RADIX(ROW, 0) * THREADS;
    if (!LOADED_AHEAD || 4 * i / EARLY_VALUES != quarter || !IS_ITEM(item, FIRST_ITEMS)) continue;
    ((EarlyLegs*)work.ahead)->of[i] = load(firstStageCell(work.from, work.row, 0, item, i % RADIX(ROW, 0)));
  }
}

// Its roots come from device memory, so that a wave need not wait for the others to fill the tables.
INLINE void firstRowButterfly(local RowScratch* scratch, RowWork work, Elem* v, uint item) {
  UPSET(ROW_LOADED, work.roots, v, RADIX(ROW, 0));
  BUTTERFLY(v, RADIX(ROW, 0), TO_LOOSE, rowFactors(work.roots, work.row), 1);
  moveFirstStage(scratch, v, item, true);
}

// Forward, with the early rounds' values in v.
INLINE void firstRowStage(local RowScratch* scratch, RowWork work, Elem* v, uint turn, uint me) {
  if (EARLY_ROUNDS == ROUNDS(FIRST_ITEMS)) {
    EACH(round, EARLY_ROUNDS) {
      const uint item = me + round * THREADS;
      if (IS_ITEM(item, FIRST_ITEMS)) firstRowButterfly(scratch, work, v + round * RADIX(ROW, 0), item);
    }
    return;
  }
  SHARE(item, me, FIRST_ITEMS) {
    if (item != me) loadFirstStage(v, work, turn, item);
    firstRowButterfly(scratch, work, v, item);
  }
}

INLINE void innerRowStage(int s, local RowScratch* scratch, RowWork work, uint me, bool inverse) {
  UPSET_LOCAL(ROW_LOCAL, work.roots, scratch);
  SHARE_BY_WAVE(item, me, INNER_ITEMS(ROW, s))
    INNER_BUTTERFLY(ROW, s, scratch->cells, rowRoots(scratch, work)->inner, item, inverse);
}

// Between the inner stage s and the next.
INLINE void rowStageBarrier(int s) {
  barrierBetween(INNER_ITEMS(ROW, s), s + 2 < STAGES(ROW) ? INNER_ITEMS(ROW, s + 1) : LAST_BLOCKS(ROW), BLOCKS(ROW, s));
}

INLINE void forwardRowStage(int s, local RowScratch* scratch, RowWork work, uint me) {
  innerRowStage(s, scratch, work, me, false);
  if (s == 1) loadRingAhead(work, IN_RING(NUMBER), 1, me);  // past the barrier, the compiler would put these off
  rowStageBarrier(s);
}

// Moves the thread's last-stage blocks from local memory to `held`, or back.
INLINE void holdSide(local RowScratch* scratch, Elem* held, uint me, bool back) {
  EACH(round, HELD_BLOCKS) {
    const uint block = FIRST_OF_TEAM(me, LAST_BLOCKS(ROW)) + round * TEAM;
    if (IS_ITEM(block, LAST_BLOCKS(ROW))) {
      moveCells(ROW, STAGES(ROW) - 1, scratch->cells, held + round * PAIRS, 0, block * PAIRS, back);
    }
  }
}

// Fills the tables of roots, and runs every forward stage but the last.
INLINE void forwardSides(local RowScratch* scratch, RowWork work, Elem* held, uint me, int job) {
#if !ROW_BARE
  const RootSources sources = loadRootSources(work.roots, work.row, me);
#endif
  Elem v[EARLY_VALUES];
  EACH(i, RUNS_ANY_JOB && FIRST_ITEMS % THREADS ? EARLY_VALUES : 0) v[i] = 0;
  if (LOADED_AHEAD)
    EACH(i, EARLY_VALUES) v[i] = ((EarlyLegs*)work.ahead)->of[i];
  if (job != INVERT && !LOADED_AHEAD) loadEarlyRounds(v, work, 0, me);
  if (job != INVERT && SIDE_TURNS == 2) loadEarlyRounds(held, work, 1, me);
#if !ROW_BARE
  SHARE(i, me, ROW_TABLE_ENTRIES) {
    storeRowRoots(&scratch->roots, i == me ? sources : loadRootSources(work.roots, work.row, i), i);
  }
#endif
  if (job == INVERT) return;

  EACH_TURN(turn) {
    if (SIDE_TURNS == 2) me = fresh(me);
    if (turn) BARRIER();
    firstRowStage(scratch, work, v, turn, me);
    loadRingAhead(work, IN_RING(NUMBER), 0, me);
    if (JOB & PREPARE) GLOBAL_BARRIER();  // that job stores where other threads have loaded
    if (!(JOB & PREPARE)) BARRIER();

    if (!ROW_AHEAD_LATE && turn == SIDE_TURNS - 1) prefetchRowAhead(work, IN_RING(NUMBER), me);
    INNER_STAGES(ROW, s, forwardRowStage(s, scratch, work, me))
    if (SIDE_TURNS == 2 && turn == 0) {
      EACH(i, EARLY_VALUES) v[i] = held[i];
      holdSide(scratch, held, me, false);
    }
  }
}

// The last stage of one block on both sides, the job's product, and that stage's inverse.
INLINE void lastRowStage(local RowScratch* scratch, RowWork work, Elem* held, uint block, BlockRoots shared, int job) {
  const uint first = cellIndex(ROW, 0, block * PAIRS);
#define CELL(which, i) cellOfSum(ROW, scratch->cells, first, cellIndex(ROW, which, i))
#define PREPARED(data, side, i) (PART(data, DATA_AT) + preparedAt(work.row, side, (i)*LAST_BLOCKS(ROW) + block))
  UPSET_LOCAL(ROW_LOCAL, work.roots, scratch);
  Elem u[2][PAIRS], table[4];
  EACH(side, 2) {
    EACH(i, PAIRS) {
      if (job == INVERT) {
        u[side][i] = load(PREPARED(work.from, side, i));
      } else {
        u[side][i] = SIDE_TURNS == 2 && side == 0 ? held[i] : *CELL(side % ROW_LINES, i);
      }
    }
  }
  const Elem root = lastRowRoots(table, rowRoots(scratch, work), shared);
  if (job != INVERT) {
    EACH(side, 2) BUTTERFLY(u[side], PAIRS, TO_SUMS, table, 1);
  }

  UPSET(ROW_SPECTRUM, work.roots, u[0], 2 * PAIRS);
  if (job & PREPARE) {
    EACH(i, 2 * PAIRS) store(PREPARED(work.kept, i % 2, i / 2), settleSum(u[i % 2][i / 2]));
  }
  if (job == PREPARE) return;
  if (job & SQUARE) squarePairs(u, root);
  if (job & MULTIPLY) {
    EACH(i, PAIRS) {
      Elem factor[2];
      EACH(side, 2) {
        factor[side] = load(PREPARED(work.y, side, i));
        if (work.z) factor[side] = settleSum(sub(factor[side], load(PREPARED(work.z, side, i))));
      }
      multiplyPair(&u[0][i], &u[1][i], factor[0], factor[1], pairFactor(root, i));
    }
  }

  UPSET(ROW_PRODUCT, work.roots, u[0], 2 * PAIRS);
  EACH(side, 2) BUTTERFLY(u[side], PAIRS, INVERSE, table, 1);
  EACH(i, PAIRS) {
    if (SIDE_TURNS == 2) held[i] = u[0][i];
    if (SIDE_TURNS == 1) storeLocal(CELL(0, i), u[0][i]);
    storeLocal(CELL(ROW_LINES - 1, i), u[1][i]);
  }
#undef CELL
#undef PREPARED
}

// Every inverse stage but the last.
INLINE void inverseSides(local RowScratch* scratch, RowWork work, Elem* held, uint me, bool stores) {
  EACH_TURN(back) {
    const int turn = SIDE_TURNS - 1 - back;
    me = fresh(me);
    if (SIDE_TURNS == 2 && turn == 0) {
      BARRIER();
      holdSide(scratch, held, me, true);
    }
    loadRingAhead(work, IN_RING(NUMBER), 2, me);
    INNER_STAGES_BACK(ROW, s, rowStageBarrier(s); innerRowStage(s, scratch, work, me, true))
    loadRingAhead(work, IN_RING(NUMBER), 3, me);
    BARRIER();
    SHARE(item, me, FIRST_ITEMS) {
      Elem v[MAX_RADIX];
      moveFirstStage(scratch, v, item, false);
      BUTTERFLY(v, RADIX(ROW, 0), INVERSE, rowRoots(scratch, work)->factors, 1);
      if (ROW_SCALE != ONE) v[CENTRE(RADIX(ROW, 0))] = scale(v[CENTRE(RADIX(ROW, 0))], ROW_SCALE);
      if (!stores) continue;
      UPSET(ROW_STORED, work.roots, v, RADIX(ROW, 0));
      EACH(leg, RADIX(ROW, 0)) store(firstStageCell(work.to, work.row, turn, item, leg), v[leg]);
    }
  }
}

// Brings the next round's block to the front, so that the rounds can share their code.
INLINE void rotateHeld(Elem* held) {
  Elem old[HELD_BLOCKS * PAIRS];
  EACH(i, HELD_BLOCKS * PAIRS) old[i] = held[i];
  EACH(i, HELD_BLOCKS * PAIRS) held[i] = old[(i + PAIRS) % (HELD_BLOCKS * PAIRS)];
}

INLINE void transformRow(local RowScratch* scratch, RowWork work, uint me, int job) {
  Elem held[SIDE_TURNS == 2 ? HELD_VALUES : 1];
  EACH(i, SIDE_TURNS == 2 ? HELD_VALUES : 1)
    held[i] = 0;  // NVIDIA's compiler loses values that are unset in the first turn
  const BlockRoots early = loadBlockRoots(work.roots, me % LAST_BLOCKS(ROW));
  forwardSides(scratch, work, held, me, job);
  if (job == INVERT) BARRIER();
#pragma unroll 1
  for (uint round = 0; round < HELD_BLOCKS; ++round) {
    if (SIDE_TURNS == 2) me = fresh(me);
    const uint block = FIRST_OF_TEAM(me, LAST_BLOCKS(ROW)) + round * TEAM;
    if (IS_ITEM(block, LAST_BLOCKS(ROW))) {
      const BlockRoots shared = LOADS_EARLY && HELD_BLOCKS == 1 ? early : loadBlockRoots(work.roots, block);
      lastRowStage(scratch, work, held, block, shared, job);
    }
    if (SIDE_TURNS == 2) rotateHeld(held);
  }
  if (ROW_AHEAD_LATE) prefetchRowAhead(work, IN_RING(NUMBER), fresh(me));
  if (job != PREPARE || MEETS_ALL_BARRIERS) inverseSides(scratch, work, held, me, job & ~PREPARE);
}
