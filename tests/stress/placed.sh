#!/usr/bin/env bash
# Runs a program on one core, with more threads than cores, or with OpenMP's threads bound.
set -euo pipefail
case $1 in
  OneCore) OMP_NUM_THREADS=2 exec taskset -c "$(grep -oP 'Cpus_allowed_list:\s*\K\d+' /proc/self/status)" "${@:2}" ;;
  Crowded) OMP_NUM_THREADS=$((4 * $(nproc))) exec "${@:2}" ;;
  Bound) OMP_PROC_BIND=true exec "${@:2}" ;;
  *) exit 2 ;;
esac
