// A middle pass: forward before the row pass, inverse after it.

#include "rings.cl"

#define MIDDLE(r) r##_middleStage(to, from, roots, item, inverse);
INLINE void middle(global char* to, global const char* from, global const char* roots, uint item, bool inverse) {
  if (item < ROW_PAIRS * MIDDLE_BLOCKS * MIDDLE_STRIDE) { EACH_RING(MIDDLE) }
}

KERNEL void middleIn(global char* to, global const char* from, global const char* restrict roots) {
  middle(to, from, roots, get_global_id(0), false);
}

KERNEL void middleOut(global char* to, global const char* from, global const char* restrict roots) {
  middle(to, from, roots, get_global_id(0), true);
}
