// The linear algebra's kernels, as operations. Each backend's build of src/linalg/kernels implements them. The
// arguments have been checked.
#pragma once

#include <memory>
#include <runnel/linalg/host_csr.hpp>
#include <runnel/linalg/vector.hpp>
#include <runnel/operation.hpp>
#include <string>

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
};

template <Scalar T>
const Operations<T>& operations();

}  // namespace runnel::linalg
