// The parts of the transform that this program runs, for the current RING, whose parameters end here.

#include "transform/butterfly.cl"
#include "transform/line.cl"
#include "transform/pointwise.cl"
#include "transform/row_roots.cl"
#include "transform/prefetch.cl"
#ifdef JOB
#include "transform/row.cl"
#endif
#ifdef WORD_BITS
#include "transform/column.cl"
#endif
#ifdef MIDDLE_RADIX
#include "transform/middle.cl"
#endif

#undef RING
#undef RING_BYTES
#undef RING_BITS
#undef REAL
#undef REAL2
#undef AS_ELEM
