#include "primality/task_state.h"

#include <algorithm>

#include "primality/proof_points.h"
#include "primality/test.h"

namespace gpuowl::primality {

TaskState taskState(const Task& task, const run::RunSettings& settings) {
  const u64 p = task.exponent;
  const run::SaveId id = saveIdOf(task, settings);
  TaskState state;
  state.total = iterationsOf(task);
  state.finished = isReported(task, settings);
  for (const auto& [path, header, foreign] : run::listSavefiles(settings, id)) {
    if (!header || state.finished) { continue; }
    state.iteration = header->iteration;
    state.seconds = header->seconds;
    state.errors = header->errors;
    break;
  }
  state.percent = run::percent(state.iteration, state.total);
  state.squaringsLeft = static_cast<double>(state.total - std::min(state.total, state.iteration));
  if (id.kind == SaveKind::prp) {
    state.proofPower = wantedProofPower(settings, p);
    state.proofBytes = proofDiskBytes(p, state.proofPower);
    state.proofBytesStored = std::min(state.proofBytes, storedProofBytes(settings, p));
  }
  return state;
}

}  // namespace gpuowl::primality
