// What the two kernels that square many times in one launch share. Their work-groups count themselves in
// `status->arrivals` as they finish a pass; the kernels' parameter `arrivals` is that count at the launch.

#include "rings.cl"
#include "pass/fused_carry.cl"
#include "pass/row_group.cl"

typedef union {
  RowScratches rows;
  ColumnScratch columns;
} Scratch;

INLINE global int* arrivalsOf(ColumnWork work) { return (global int*)&work.link.status->arrivals; }

INLINE void squareRow(local Scratch* scratch, ColumnWork work, uint row, uint me) {
  transformRows(&scratch->rows, (RowWork){work.data, work.data, work.roots, 0, 0, row}, me, SQUARE);
}
