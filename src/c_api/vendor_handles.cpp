#include "c_api/vendor_handles.hpp"

#include <runnel/runnel.h>

#ifdef RUNNEL_GPU_IS_HIP
#include <runnel/native/hip.hpp>
namespace vendor = runnel::hip;
#else
#include <runnel/native/cuda.hpp>
namespace vendor = runnel::cuda;
#endif

void* runnel_lend_handle_1([[maybe_unused]] runnel::NativeContext& context, [[maybe_unused]] int library,
                           [[maybe_unused]] runnel::ScalarMode mode) {
#ifndef RUNNEL_LACKS_blas
  if (library == RUNNEL_LIBRARY_BLAS) return vendor::blas(context, mode);
#endif
#ifndef RUNNEL_LACKS_solver
  if (library == RUNNEL_LIBRARY_SOLVER) return vendor::solver(context);
#endif
#ifndef RUNNEL_LACKS_sparse
  if (library == RUNNEL_LIBRARY_SPARSE) return vendor::sparse(context, mode);
#endif
  return nullptr;
}
