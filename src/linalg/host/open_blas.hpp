// The dense operations on the host.
#pragma once

#include "linalg/operations.hpp"

namespace runnel::linalg {

template <Scalar T>
void add_open_blas(const Operations<T>& table);

}  // namespace runnel::linalg
