# shellcheck shell=bash disable=SC2034
# Sets `build`, `here` and `root`, and enters a folder that is removed at the end.
set -euo pipefail
build=$1
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset RUNNEL_EXECUTOR

refuse() {
  if "$@"; then echo "this should have failed: $*" >&2 && exit 1; fi
}
