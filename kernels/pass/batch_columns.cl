// The column pass of a batch: every lane of up to ROUND_PRODUCTS registers, each with a link of its own.
// It takes the lanes in falling order and the row pass in rising order, so each begins with what is still in cache.

#include "rings.cl"
#include "pass/batch.cl"
#include "pass/fused_carry.cl"

typedef struct {
  ColumnScratch of[PACK];
} Scratches;
CHECK(sizeof(Scratches) <= LOCAL_BYTES);

KERNEL void columns(COLUMN_PARAMETERS, DeviceStep step, uint packs, global char* second, global char* third,
                    global char* fourth) {
  SCRATCH(Scratches, scratches);
  if (DEPENDENT) {
    allowNextLaunch();
    awaitLaunchBefore();
  }
  const uint place = placeInLaunch(scratches->of, status, get_num_groups(0)), me = threadInLane();
  const uint turn = place % (COLUMN_GROUPS + 1), pack = place / (COLUMN_GROUPS + 1);
  const uint products = second == 0 ? 1 : third == 0 ? 2 : fourth == 0 ? 3 : 4;
  const uint product = pack % products, nth = pack * PACK + laneInPack();
  const uint lane = (packs - 1 - pack / products) * PACK + laneInPack();
  global char* ours = product == 0 ? data : product == 1 ? second : product == 2 ? third : fourth;
  const ColumnWork work = LANE_WORK(scratches->of + laneInPack(), ours, lane, nth);
  carryColumns(work, turn, me, step);
  releaseMailboxes(work.link, turn, me);
}
