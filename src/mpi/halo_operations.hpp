// The kernels of a distributed product, which halo_kernels.cpp implements for each backend.
#pragma once

#include <cstdint>
#include <runnel/buffer.hpp>
#include <runnel/linalg/scalar.hpp>
#include <runnel/operation.hpp>

namespace runnel::mpi {

/// The entries in other ranks' columns, as CSR over the rows that have any.
template <linalg::Scalar T>
struct Boundary {
  Buffer<std::int32_t> rows;
  Buffer<Index> offsets;
  Buffer<std::int32_t> ghosts;  // each entry's place in the halo
  Buffer<T> values;
};

template <linalg::Scalar T>
struct HaloOperations {
  using In = const Buffer<const T>&;
  using Out = const Buffer<T>&;

  /// to[i] = from[places[i]]
  Operation<void(const Buffer<std::int32_t>&, In, Out)> pack{"mpi::pack"};

  /// Of (boundary, halo, x, y, dot): y += boundary halo, and dot[0] = the product of x with what was added.
  Operation<void(const Boundary<T>&, In, In, Out, Out)> add_boundary{"mpi::add_boundary"};
};

}  // namespace runnel::mpi
