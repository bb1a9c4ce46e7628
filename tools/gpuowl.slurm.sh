#!/bin/bash
# A Slurm job that works through a shared pool, and saves and requeues itself when pre-empted or out of time.
#   sbatch --array=0-7 tools/gpuowl.slurm.sh POOL [gpuowl flags]
# Each array index keeps its savefiles in POOL/slot-<index>. Results go to the pool, and any job takes over half-done work.
# Set GPUOWL if the program is not on the PATH.
#SBATCH --job-name=gpuowl
#SBATCH --gpus=1
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
set -uo pipefail

pool=$(realpath "${1:?usage: sbatch gpuowl.slurm.sh POOL [gpuowl flags]}")
shift
folder=$pool/slot-${SLURM_ARRAY_TASK_ID:-0}

"${GPUOWL:-gpuowl}" -dir "$folder" -pool "$pool" "$@" &
child=$!

# Pre-emption and scancel send TERM, and Slurm does any requeueing. USR1 warns of the time limit, and we do.
out_of_time=false
trap 'kill -TERM $child' TERM
trap 'out_of_time=true; kill -TERM $child' USR1

# A signal ends the wait early; the job must outlast the save.
while kill -0 $child 2>/dev/null; do wait $child; done
wait $child
status=$?
# One element of an array has the array's own job id, which would requeue them all.
job=${SLURM_ARRAY_JOB_ID:+${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID}
if $out_of_time; then scontrol requeue "${job:-$SLURM_JOB_ID}"; fi
exit $status
