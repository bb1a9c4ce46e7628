// What the two kernels that square many times in one launch share. Their work-groups count themselves in
// `status->arrivals` as they finish a pass. OpenCL 1.2 has no fence between work-groups, so this needs PTX.

#define JOINED 1
#include "rings.cl"
#include "pass/fused_carry.cl"
#include "pass/row_group.cl"

typedef union {
  Rows rows;
  Columns columns;
} Scratch;

typedef struct {
  Step of[SQUARINGS_PER_LAUNCH];
} Steps;

// The count only grows, and may wrap.
INLINE void awaitArrivals(global Status* status, uint count) {
  for (uint spins = 0; (int)(fetch_int((global int*)&status->arrivals) - count) < 0 && keepWaiting(&spins, status);) {}
}
