// The linear algebra's kernels, as operations. Each backend's build of src/linalg/kernels implements them. The
// arguments have been checked.
#pragma once

#include <memory>
#include <runnel/linalg/host_csr.hpp>
#include <runnel/linalg/vector.hpp>
#include <runnel/operation.hpp>
#include <string>

#include "linalg/dense_calls.hpp"
#include "linalg/iteration.hpp"

namespace runnel::linalg {

template <Scalar T>
struct Operations {
  using In = const Buffer<const T>&;
  using Out = const Buffer<T>&;
  using MakeIteration = Operation<std::unique_ptr<Iteration>(const Problem<T>&)>;

  Operation<void(const Coefficient<T>&, In, Out)> axpy{"axpy"};
  Operation<void(const Coefficient<T>&, In, Out)> aypx{"aypx"};
  Operation<void(const Coefficient<T>&, Out)> scale{"scale"};
  Operation<void(In, In, Out)> multiply{"multiply"};
  Operation<void(In, In, Out)> dot{"dot"};
  Operation<void(In, const Buffer<Real<T>>&)> norm2{"norm2"};
  Operation<std::shared_ptr<const LinearOperator<T>>(const HostCsr<T>&)> store_matrix{"store_matrix"};
  MakeIteration cg{"cg"};
  MakeIteration bicgstab{"bicgstab"};
  MakeIteration gmres{"gmres"};

  Operation<void(const Gemm<T>&, const Dense<const T>&, const Dense<const T>&, const Dense<T>&)> gemm{"gemm"};
  Operation<void(const Dense<T>&, const Buffer<int>&, const Buffer<int>&)> lu_factor{"lu_factor"};
  Operation<void(const Dense<const T>&, const Buffer<const int>&, const Dense<T>&)> lu_solve{"lu_solve"};
  Operation<void(const Dense<T>&, const Buffer<int>&)> cholesky_factor{"cholesky_factor"};
  Operation<void(const Dense<const T>&, const Dense<T>&)> cholesky_solve{"cholesky_solve"};
};

template <Scalar T>
const Operations<T>& operations();

}  // namespace runnel::linalg
