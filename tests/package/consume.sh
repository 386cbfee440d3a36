#!/usr/bin/env bash
# Installs the build, moves the install, and builds a program against it through CMake and through pkg-config.
set -euo pipefail
build=$1 compiler=$2
source=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cmake --install "$build" --prefix "$work/first" >/dev/null
mv first moved
moved/bin/runnel solve --poisson 4 --executor omp

cmake -S "$source" -B by-cmake -G Ninja -DCMAKE_PREFIX_PATH="$work/moved" -DCMAKE_CXX_COMPILER="$compiler" >/dev/null
cmake --build by-cmake
by-cmake/consumer

read -ra flags < <(PKG_CONFIG_PATH=$(dirname "$(find "$work/moved" -name runnel.pc)") pkg-config --cflags --libs runnel-linalg)
"$compiler" -std=c++20 "$source/consumer.cpp" "${flags[@]}" -o by-pkg-config
./by-pkg-config

# Someone who wants only streams pays for no BLAS, zlib or vendor runtime.
if readelf -d "$(find moved -name librunnel.so)" | grep -E 'NEEDED.*(blas|lapack|libz|cuda|hip|sycl)'; then exit 1; fi
