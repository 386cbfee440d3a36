# A thin front for the CMake presets. Each target first installs the Debian packages that it lacks.
#
#   make run [MATRIX=file.mtx] [ARGS=...]   solve a system; without MATRIX, a built-in Poisson problem
#   make test                               build, and test the host backends and, if nvcc is found, CUDA
#   make test-hip, make test-sycl           install that toolchain, then build and test its backend
#   make test-asan, make test-tsan          the tests under the sanitizers
#   make lint                               formatting, clang-tidy and the layering check
#   make bench [MATRICES=...] [ONLY=cg]     time Runnel beside oneTBB, OpenMP, malloc, Eigen, MKL and PETSc
#   make install PREFIX=/some/where

PREFIX ?= /usr/local
export RUNNEL_SYCL_PREFIX ?= $(HOME)/.cache/runnel/sycl
export RUNNEL_MKL_PREFIX ?= $(HOME)/.cache/runnel/mkl
JOBS ?= $(shell nproc)

# $(call build,preset,package groups,more arguments for the build)
build = scripts/install-packages $(2) && cmake --preset $(1) --log-level=WARNING >/dev/null && cmake --build --preset $(1) -j $(JOBS) $(3)

.PHONY: all run test test-hip test-sycl test-asan test-tsan lint format bench install clean

all:
	@$(call build,release,build)

run: all
	@build/release/bin/runnel solve $(if $(MATRIX),"$(MATRIX)",--poisson 64) $(ARGS)

test:
	@$(call build,test,build test)
	@ctest --preset test -j $(JOBS) -LE 'hip|sycl'

test-hip:
	@$(call build,test,build test hip)
	@ctest --preset test -j $(JOBS) -L hip

test-sycl:
	@scripts/install-sycl "$(RUNNEL_SYCL_PREFIX)"
	@$(call build,test,build test)
	@ctest --preset test -j $(JOBS) -L sycl

test-asan test-tsan: test-%:
	@$(call build,$*,build test)
	@ctest --preset $* -j $(JOBS)

lint:
	@scripts/install-packages build test lint
	@cmake --preset test --log-level=WARNING >/dev/null
	@scripts/lint

format:
	@scripts/install-packages lint
	@scripts/lint --fix-format

bench:
	@scripts/install-mkl "$(RUNNEL_MKL_PREFIX)"
	@$(call build,bench,build bench,--target bench-host)
	@build/bench/bin/bench-host $(ONLY) $(MATRICES)

install: all
	@cmake --install build/release --prefix "$(PREFIX)"

clean:
	rm -rf build
