// What the host and the transform's kernels agree on. Both include this file.
//
// The host (src/gpu/abi/programs.cpp) puts these definitions in front of a file of kernels/pass. A test holds the list
// to what it really defines.
//
//   Device     PTX, AMDGCN      The instruction tier, as in 89 or 9; 0 for portable OpenCL
//              IMITATED         The real device has more instructions than that tier, and must not use them
//              SPIN_LIMIT       Polls after which a wait for another work-group gives up
//   Shape      COLUMN_LENGTH, COLUMN_STAGES, COLUMN_RADICES, ROW_LENGTH, ROW_STAGES, ROW_RADICES, MIDDLE_LENGTH
//              COLUMNS, COLUMN_PLANES, RUN, ODD, SKEW, TWIST, STACK, NEGACYCLIC
//                               See geometry.cl. Radices have a byte each, the first lowest
//              COLUMN_BARE, ROW_BARE   See line.cl
//              WORD             The type of a word
//   Program    THREADS, PACK    A work-group has PACK lanes, with so many threads each; see pass/batch.cl
//              LOCAL_BYTES      The local memory that the host counts on
//              DEPENDENT        Its launch may start before the one before has ended; see vendor/portable.cl
//              MAX_RADIX, RADIX_FACTORS   The largest radix, and a bit for each prime power among the radices
//   Rings      HAS_f64, HAS_f32, HAS_m31, HAS_m61
//              EACH_RING, EACH_RING_BACKWARDS               Apply a macro to the names of the rings
//              EACH_HELD_RING, EACH_LOCAL_RING              Likewise for some; see column_group.cl
//   Each ring, after its name as in m61_DATA_AT:
//              DATA_AT          Its bytes' offset in a register
//              COLUMN_ROOTS_AT, LAST_COLUMN_ROOTS_AT, MIDDLE_ROOTS_AT, ROW_ROOTS_AT, ROW_FACTORS_AT, ROW_TABLES_AT
//              COLUMN_PADS, COLUMN_FLIPS, ROW_PADS, ROW_FLIPS, ROW_LINES   See line.cl and row.cl
//              ROW_SCALE, LINEAR_SCALE   See src/gpu/abi/ring_values.h
//   Rows       JOB, ROW_AHEAD, ROW_AHEAD_LATE, HOST_ROW_FACTORS
//              RINGS_APART      See rows.cl
//   Columns    WORD_BITS, FIRST_WORD_AT, HOST_PLACE_BYTES   See carry/place.cl
//              SCALED, WATCHED, FIRST_CARRIED   See takeWords in column_words.cl
//              CHECKED          See carry/checksum.cl
//              CARRY, SPREAD, CARRY_WINDOW, ALL_AT_ONCE, TICKETS, STALL   See carry/link.cl
//              COLUMN_AHEAD, STAGGER, UNITS, GROUPS_AT_ONCE
//   Batch      MEETS_ALL_BARRIERS   See transform/row.cl
//   Middle     MIDDLE_RADIX, MIDDLE_BLOCKS, MIDDLE_ROOTS_BEFORE

#ifndef __cplusplus
typedef ushort u16;
typedef uint u32;
typedef long i64;
#else
#pragma once

#include <base/types.h>

namespace gpuowl::gpu {
#endif

// What the kernels tell the host and each other.
typedef struct {
  u32 roundOffBits;  // of a float: they order as the integers do
  u32 stalled;
  u32 tickets;
  u32 arrivals;
} Status;

// x <- x * factor + addend, where the addend goes to the word at one position.
typedef struct {
  i64 addend;
  u32 addendAt;
  u16 factor;
  u16 entry;  // of the ledger, in a CHECKED program
} DeviceStep;

enum { SQUARINGS_PER_LAUNCH = 128 };  // at most, as their steps must fit NVIDIA's 4 KB of arguments
typedef struct {
  DeviceStep of[SQUARINGS_PER_LAUNCH];
} DeviceSteps;

enum { RECORDED_SQUARINGS = 32 };  // their steps must fit the 1 KB of arguments that every device has
typedef struct {
  DeviceStep of[RECORDED_SQUARINGS];
} RecordedSteps;

// What a row pass does, as bits. It transforms its input, unless it is to INVERT a product in that form. It may keep
// the transform, which is to PREPARE a factor for MULTIPLY, and it may go on to one of the two products.
enum { SQUARE = 1, MULTIPLY = 2, PREPARE = 4, INVERT = 8 };

// A pass of a resident launch that is given a list of them. Its registers are named by their addresses.
typedef struct {
  i64 to, from, y, z;
  DeviceStep step;
  u32 job;    // 0 for a column pass on `to`
  u32 meets;  // all work-groups must have ended the pass before
} ListedPass;
enum { PASSES_PER_LIST = 48 };  // likewise within 4 KB
typedef struct {
  ListedPass of[PASSES_PER_LIST];
} PassList;

// One row pass of a batch; src/gpu/rounds.h has an example. Registers are numbered from 1, and 0 is none.
enum { ROUND_PRODUCTS = 4, ROUND_BUFFERS = 12, STRAND_JOBS = 2 };
typedef struct {
  u32 job;  // 0 ends a strand
  u32 to, from, y, z, kept, other, subtracts;
} RowJob;
typedef struct {
  RowJob of[ROUND_PRODUCTS][STRAND_JOBS];
} RowJobs;

// The buffer of carry/link.cl: a counter for each turn of a column pass, and then the mailboxes of every group.
// The host fills all of it with EMPTY_MAILBOX, a value that no carry has.
#define LINK_COUNTER_BYTES(groups) (((groups) / 32 + 1) * 128)
#define LINK_BYTES(groups, legs, items) \
  (LINK_COUNTER_BYTES(groups) + (sizeof(i64) * (groups) * ((legs) + 1) * (items) + 127) / 128 * 128)
#define EMPTY_MAILBOX 0x80000000u

// The modulus Q of carry/checksum.cl. (Q - 1) / 2 is prime too, and is the order of 2.
#define CHECKSUM_PRIME 67107983
#define CHECKSUM_MINUS_INVERSE 3550371217u  // -1 / Q modulo 2^32

// An entry of the ledger has counters for the low and the high halves of its sums. Each entry is on several *pages*,
// among which the work-groups spread their additions, so that a counter gets under 2^15. The same entries of all pages
// lie together in blocks.
enum { OF_WORDS, OF_CARRIES };
enum { LEDGER_COUNTERS = 4, LEDGER_BLOCK = 64, LEDGER_ENTRIES = 1 << 15 };
#define LEDGER_PAGES(groups, items) (4 + (groups) * ((items) / 32 + 1) / 0x8000)
#define LEDGER_AT(entry, page, pages) \
  ((((entry) / LEDGER_BLOCK * (pages) + (page)) * LEDGER_BLOCK + (entry) % LEDGER_BLOCK) * LEDGER_COUNTERS)

#ifdef __cplusplus
}  // namespace gpuowl::gpu
#endif
