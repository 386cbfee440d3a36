// Converts a matrix to the sliced format.
#pragma once

#include <runnel/linalg/host_csr.hpp>

#include "linalg/host/sliced_format.hpp"

namespace runnel::linalg {

/// Runs on the stream's threads, and blocks.
template <Scalar T>
SlicedArrays<Number<T>> slice_matrix(const Stream& stream, const HostCsr<T>& matrix);

}  // namespace runnel::linalg
