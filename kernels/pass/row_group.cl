// What a work-group does to its row: one ring after the other, in the same local memory.

#define ROW_MEMBER(r) r##_RowScratch r;
typedef union {
  EACH_RING(ROW_MEMBER)
} Rows;

INLINE void transformRows(local Rows* scratch, global char* to, global const char* from, global const char* roots,
                          uint row, uint me, int job, global const char* y, global const char* z) {
  int done = 0;
#define TRANSFORM_ROW(r) \
  if (done++) BARRIER(); \
  r##_transformRow(&scratch->r, to, from, roots, row, fresh(me), job, y, z);
  EACH_RING(TRANSFORM_ROW)
}
