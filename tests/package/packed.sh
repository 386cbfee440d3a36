#!/usr/bin/env bash
# Makes the .deb and the .tar.gz, and runs the command from each.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

cpack --config "$build/CPackConfig.cmake" -B "$work"
tar -xzf runnel-*.tar.gz
(cd runnel-*/ && bin/runnel solve --poisson 4 --executor omp)
dpkg-deb --extract runnel_*.deb deb
deb/usr/bin/runnel solve --poisson 4 --executor omp
dpkg-deb --field runnel_*.deb Depends | grep 'libfmt.*libopenblas'
