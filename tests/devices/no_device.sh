#!/usr/bin/env bash
# With a backend's module present and no device visible, `auto` takes the host and naming the backend says why not.
set -euo pipefail
runnel=$1 backend=$2
export CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1 RUNNEL_SYCL_START=none
unset RUNNEL_EXECUTOR

"$runnel" solve --poisson 4 --json | grep '"executor": "omp"'
status=0
message=$("$runnel" solve --poisson 4 --executor "$backend" 2>&1) || status=$?
echo "$message"
[[ $status == 3 && $message == *"$backend is not available: there is no"*"${backend}GetDeviceCount failed: ${backend}Error"* ]]
