#!/usr/bin/env bash
# One Reprise worker as a pilot job; docs/reference/slurm.md explains it.
#
#     sbatch [SLURM OPTIONS] pilot.sbatch POOL [OPTIONS of `reprise-worker run`]
#     sbatch [SLURM OPTIONS] pilot.sbatch [OPTIONS of `reprise-worker join`]
#
# POOL holds a folder for each approved worker. Without one, the job enrols a worker of its own with
# the token in REPRISE_INVITE, or in the file that `sbatch --input` names. REPRISE_WORKER names the
# program, if PATH lacks it.
#
#SBATCH --job-name=reprise
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --gres=gpu:1
#SBATCH --time=4:00:00
#SBATCH --signal=B:TERM@30
#SBATCH --open-mode=append
set -euo pipefail
shopt -s nullglob

# Slurm may send the signal above up to 60 s early, and the worker should be gone by then.
margin_s=90
claims_kept=100

fail() {
    echo "pilot: $1" >&2
    exit "${2:-1}"
}

# The user's defaults for squeue would hide jobs.
unset "${!SQUEUE_@}"

# A line for each of the user's jobs that may have a process somewhere.
list_live_jobs() {
    squeue --noheader --all --user="$(id -u)" --states=all --format='%A %T' |
        awk '$2 !~ /^(PENDING|COMPLETED|CANCELLED|FAILED|TIMEOUT|PREEMPTED|NODE_FAIL|BOOT_FAIL|DEADLINE|OUT_OF_MEMORY)$/ {
            print $1
        }'
}

# Another cluster's job cannot be asked about. A requeued job may meet its own claim.
is_live() {
    [ "${1%:*}" != "$cluster" ] || { [ "$1" != "$me" ] && grep -qx "${1##*:}" <<<"$live"; }
}

# File locks do not reach across nodes on every file system, but making a link is atomic on all.
# A worker's claims are links 1, 2, 3..., each to a job. The last holds while its job lives, and of
# the pilots that find it dead, only one can make the next.
claim() {
    local claims=$1/claims last=0 link holder

    mkdir -p "$claims" || return
    for link in "$claims"/[1-9]*; do
        ((${link##*/} < last)) || last=${link##*/}
    done
    if ((last > 0)); then
        holder=$(readlink "$claims/$last") || return
        is_live "$holder" && return 1
        # The list may be older than the claim.
        live=$(list_live_jobs) || fail "squeue does not answer, so no worker is known to be free"
        is_live "$holder" && return 1
    fi
    # A worker that was started by hand has the lock alone.
    flock --nonblock --conflict-exit-code 99 "$1/lock" true || [ $? != 99 ] || return
    ln -sT "$me" "$claims/$((last + 1))" 2>/dev/null || return
    rm -f "$claims/$((last - claims_kept))"
}

# Sets `folder`. Workers with undelivered results go first.
claim_any() {
    local file

    live=$(list_live_jobs) || fail "squeue does not answer, so no worker is known to be free"
    for file in "$pool"/*/spool/*.jsonl "$pool"/*/worker.conf; do
        folder=${file%/*}
        [[ $file == */worker.conf ]] || folder=${folder%/spool}
        claim "$folder" && return
    done
    fail "no worker in $pool is free; make more, or run fewer pilots at once"
}

seconds_left() {
    local left days=0 seconds=0 part

    left=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format='%A %L' |
        awk -v id="$SLURM_JOB_ID" '$1 == id { print $2 }')
    [ "$left" != UNLIMITED ] || left=365-00:00:00
    [[ $left =~ ^([0-9]+-)?[0-9]+(:[0-9]+)+$ ]] || fail "squeue gives the time left as \"$left\""
    [[ $left != *-* ]] || days=${left%-*} left=${left#*-}
    for part in ${left//:/ }; do
        seconds=$((seconds * 60 + 10#$part))
    done
    echo $(((days < 365 ? days : 365) * 86400 + seconds))
}

# add_default OPTION VALUE
add_default() {
    local given

    for given in "${options[@]}"; do
        [ "${given%%=*}" != "$1" ] || return 0
    done
    options+=("$1" "$2")
}

use_pool() {
    local workers=("$pool"/*/worker.conf) shared

    [ ${#workers[@]} -gt 0 ] ||
        fail "$pool holds no worker; make one with \`reprise-worker init --dir $pool/NAME\`"
    claim_any
    # A GPU's history of calibrations and its quarantine are the GPU's, whichever worker has it next.
    for shared in calibration quarantine; do
        mkdir -p "$pool/.$shared"
        [ -e "$folder/$shared" ] || ln -s "../.$shared" "$folder/$shared"
    done
    command=run
}

use_token() {
    local node=${HOSTNAME%%.*}

    folder=$(mktemp -d "$scratch/reprise-pilot-XXXXXX")
    trap 'rm -rf "$folder"' EXIT
    add_default --name "${node:0:40}-$SLURM_JOB_ID"
    command="join"
}

[ -n "${SLURM_JOB_ID:-}" ] ||
    fail "usage: sbatch pilot.sbatch [POOL] [OPTIONS of \`reprise-worker run\`, or of \`join\`]" 2
pool=
[[ $# = 0 || $1 == -* ]] || { pool=$1 && shift; }
options=("$@")
cluster=${SLURM_CLUSTER_NAME:-}
me=$cluster:$SLURM_JOB_ID
scratch=${SLURM_TMPDIR:-${TMPDIR:-/tmp}}
program=$(command -v "${REPRISE_WORKER:-reprise-worker}") ||
    fail "${REPRISE_WORKER:-reprise-worker} is not found; name it in REPRISE_WORKER"

if [ -n "$pool" ]; then use_pool; else use_token; fi
left_s=$(seconds_left)
((left_s > margin_s)) || fail "only $left_s s are left; ask for more time"
echo "pilot: job $SLURM_JOB_ID runs $folder on $HOSTNAME, with $left_s s left" >&2

add_default --for "$((left_s - margin_s))s"
add_default --idle 5m
add_default --metrics off
add_default --scratch "$scratch"
"$program" "$command" --dir "$folder" "${options[@]}" <&0 &
worker=$!

# SIGKILL follows SIGTERM too soon for a drain: two signals make the worker hand its jobs back.
trap 'kill -TERM $worker && kill -INT $worker || true' TERM INT
trap 'kill -TERM $worker || true' USR1
# A trap also ends a wait.
while kill -0 $worker 2>/dev/null; do
    wait $worker || true
done
wait $worker
