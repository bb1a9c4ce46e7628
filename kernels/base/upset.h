// The faults that -inject K,SEED makes within kernels. The host and the kernels both include this file.
//
// A kernel marks its values with UPSET, which is nothing unless the program is built anew with UPSET_AT: the offset of
// an Upset in a buffer that the kernel reads anyway.

#ifdef __cplusplus
#pragma once

#include <base/types.h>

namespace gpuowl::device {
#endif

// One thread flips one bit of the value that a site marks.
typedef struct {
  u32 site;
  u32 group, thread, bit;  // modulo as many as there are
  u32 visitsLeft;          // to that site by that thread. The one that makes it 0 flips the bit.
} Upset;

// The sites of the transform: a name, about how often a thread comes by in a pass, and what lies there.
// clang-format off
#define EACH_TRANSFORM_SITE(apply)                                   \
  apply(ROW_LOADED, 4, "a row's values, as loaded")                  \
  apply(ROW_LOCAL, 12, "the row pass's local memory")                \
  apply(ROW_SPECTRUM, 3, "a row's values, before the product")       \
  apply(ROW_PRODUCT, 3, "a row's values, after the product")         \
  apply(ROW_STORED, 4, "a row's values, to be stored")               \
  apply(MIDDLE_VALUES, 6, "a middle pass's values")                  \
  apply(COLUMN_LOADED, 3, "a column's values, as loaded")            \
  apply(COLUMN_LOCAL, 8, "the column pass's local memory")           \
  apply(LEGS_TAKEN, 6, "a column's values, before their last stage") \
  apply(LEGS_UNROUNDED, 6, "a column's values, before rounding")     \
  apply(WORD_PLACE, 48, "a word's weight and phase")                 \
  apply(COEFFICIENT, 48, "a rounded coefficient")                    \
  apply(CARRY_ALONG, 48, "a carry within a span")                    \
  apply(CARRY_SPREAD, 24, "a carry between spans")                   \
  apply(WORDS_CARRIED, 2, "the words, after the carry")              \
  apply(WORD_COUNTED, 48, "a word, between checksum and weighing")   \
  apply(LEGS_WEIGHED, 6, "a column's values, after weighing")        \
  apply(LEGS_PUT, 6, "a column's values, after their first stage")   \
  apply(COLUMN_STORED, 3, "a column's values, to be stored")

// Likewise, of trial factoring.
#define EACH_TRIAL_SITE(apply)                           \
  apply(SIEVED, 2, "a segment's sieve, in local memory") \
  apply(ORIGIN, 1, "what a thread's tests share")        \
  apply(SURVIVORS, 2, "a word of survivors")             \
  apply(EXCESS, 8, "the residue of a test")
// clang-format on

#ifdef __cplusplus
}  // namespace gpuowl::device
#elif defined(UPSET_AT)

#define SITE_NUMBER(name, visits, text) name,
enum { EACH_TRANSFORM_SITE(SITE_NUMBER) };
enum { EACH_TRIAL_SITE(SITE_NUMBER) };

// The bit to flip among so many, or -1.
INLINE int bitToUpset(global const void* buffer, uint site, uint bits) {
  global const Upset* upset = (global const Upset*)((global const char*)buffer + UPSET_AT);
  if (upset->site != site || upset->group % get_num_groups(0) != get_group_id(0) ||
      upset->thread % THREADS != get_local_id(0)) {
    return -1;
  }
  return atomic_dec((global uint*)&upset->visitsLeft) == 1 ? upset->bit % bits : -1;
}

// The bit flips in a copy, so the array stays in registers. NVIDIA's compiler loses values of one addressed by bytes.
#define UPSET(site, buffer, values, count)                                                                  \
  do {                                                                                                      \
    const int valueBits = 8 * sizeof *(values), upsetBit = bitToUpset(buffer, site, (count)*valueBits);     \
    if (upsetBit < 0) break;                                                                                \
    EACH(nthValue, count) {                                                                                 \
      __typeof__(*(values)) copy = (values)[nthValue];                                                      \
      if (upsetBit / valueBits == nthValue) ((uchar*)&copy)[upsetBit % valueBits / 8] ^= 1 << upsetBit % 8; \
      (values)[nthValue] = copy;                                                                            \
    }                                                                                                       \
  } while (0)

#define UPSET_LOCAL(site, buffer, scratch)                                           \
  do {                                                                               \
    const int upsetBit = bitToUpset(buffer, site, 8 * sizeof *(scratch));            \
    if (upsetBit >= 0) ((local uchar*)(scratch))[upsetBit / 8] ^= 1 << upsetBit % 8; \
  } while (0)

#else
#define UPSET(site, buffer, values, count)
#define UPSET_LOCAL(site, buffer, scratch)
#endif
