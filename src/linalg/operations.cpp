#include "linalg/operations.hpp"

#include "linalg/host/host_matrices.hpp"
#include "linalg/host/open_blas.hpp"
#include "linalg/instantiate.hpp"
#include "linalg/kernels/bicgstab.hpp"
#include "linalg/kernels/cg.hpp"
#include "linalg/kernels/gmres.hpp"
#include "linalg/kernels/vector_kernels.hpp"

namespace runnel::linalg {
namespace {

template <template <class> class Method, Scalar T>
std::unique_ptr<Iteration> make(const Stream& /*stream*/, const Problem<T>& problem) {
  return std::make_unique<Method<T>>(problem);
}

template <Scalar T>
const Operations<T>* make_operations() {
  use_avx2();  // reports a bad RUNNEL_ISA to the caller, and not from a kernel
  const auto* table = new Operations<T>;
  table->scale.on(Backend::omp, VectorKernels<T>::scale);
  table->axpy.on(Backend::omp, VectorKernels<T>::template add<true>);
  table->aypx.on(Backend::omp, VectorKernels<T>::template add<false>);
  table->multiply.on(Backend::omp, VectorKernels<T>::multiply);
  table->dot.on(Backend::omp, VectorKernels<T>::dot);
  table->norm2.on(Backend::omp, queue_norm2<T>);
  table->store_matrix.on(Backend::omp, store_sliced<T>).on(Backend::reference, store_plain<T>);
  table->cg.on(Backend::omp, make<Cg, T>);
  table->bicgstab.on(Backend::omp, make<Bicgstab, T>);
  table->gmres.on(Backend::omp, make<Gmres, T>);
  add_open_blas(*table);
  return table;
}

}  // namespace

template <Scalar T>
const Operations<T>& operations() {
  static const Operations<T>* const table = make_operations<T>();  // never destroyed, so statics may use it
  return *table;
}

#define RUNNEL_INSTANTIATE(T) template const Operations<T>& operations()
RUNNEL_FOR_EACH_SCALAR(RUNNEL_INSTANTIATE);
#undef RUNNEL_INSTANTIATE

}  // namespace runnel::linalg
