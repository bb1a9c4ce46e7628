// The row pass, for one JOB: SQUARE, MULTIPLY by y or by y - z, or PREPARE such a factor.

#include "rings.cl"
#include "pass/row_group.cl"

KERNEL void rows(global char* to, global const char* from, global const char* restrict roots, global const char* y,
                 global const char* z) {
  local Rows scratch;
  transformRows(&scratch, to, from, roots, get_group_id(0), get_local_id(0), JOB, y, z);
}
