// The whole transform for the current RING, whose parameters end here.

#include "transform/butterfly.cl"
#include "transform/line.cl"
#include "transform/column.cl"
#include "transform/pointwise.cl"
#include "transform/row.cl"
#include "transform/middle.cl"

#undef RING
#undef RING_BYTES
#undef RING_BITS
#undef REAL
#undef REAL2
#undef AS_ELEM
