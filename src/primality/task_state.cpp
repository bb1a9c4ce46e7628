#include "primality/task_state.h"

#include "primality/proof_points.h"
#include "primality/prp.h"

namespace gpuowl::primality {

SaveKind saveKindOf(const Task& task) {
  switch (task.kind) {
    case TaskKind::prp: return prpSaveKind(task);
    case TaskKind::ll: return SaveKind::ll;
    case TaskKind::cert: return SaveKind::cert;
    default: return SaveKind::pm1;
  }
}

TaskState taskState(const Task& task, const run::RunSettings& settings) {
  const u64 p = task.exponent;
  const SaveKind kind = saveKindOf(task);
  TaskState state;
  state.total = task.kind == TaskKind::cert ? task.squarings : task.kind == TaskKind::ll ? p - 2 : p;
  for (const auto& [path, header] : run::listSavefiles(settings, kind, p)) {
    if (!header) { continue; }
    state.iteration = header->iteration;
    state.seconds = header->seconds;
    state.errors = header->errors;
    break;
  }
  if (kind == SaveKind::prp) {
    state.proofPower = wantedProofPower(settings, p);
    state.proofBytes = proofDiskBytes(p, state.proofPower);
    state.proofBytesStored = std::min(state.proofBytes, storedProofBytes(settings, p));
  }
  return state;
}

}  // namespace gpuowl::primality
