// The handles of cuBLAS, cuSOLVER and cuSPARSE, as the model declares them.
#pragma once

#include <cuda_runtime_api.h>

// NOLINTBEGIN(readability-identifier-naming): these are the vendor's
#define MODEL_LIBRARY(prefix, Status, PREFIX)                                               \
  enum Status {                                                                             \
    PREFIX##_STATUS_SUCCESS,                                                                \
    PREFIX##_STATUS_NOT_INITIALIZED,                                                        \
    PREFIX##_STATUS_ALLOC_FAILED,                                                           \
    PREFIX##_STATUS_INTERNAL_ERROR = 7                                                      \
  };                                                                                        \
  enum prefix##PointerMode_t{PREFIX##_POINTER_MODE_HOST, PREFIX##_POINTER_MODE_DEVICE};     \
  using prefix##Handle_t = model::Handle*;                                                  \
  inline Status prefix##Create(model::Handle** handle) {                                    \
    *handle = model::create_handle();                                                       \
    return *handle != nullptr ? PREFIX##_STATUS_SUCCESS : PREFIX##_STATUS_ALLOC_FAILED;     \
  }                                                                                         \
  inline void prefix##Destroy(model::Handle* handle) { model::destroy_handle(handle); }     \
  inline Status prefix##SetStream(model::Handle* handle, cudaStream_t stream) {             \
    model::bind_handle(handle, stream);                                                     \
    return PREFIX##_STATUS_SUCCESS;                                                         \
  }                                                                                         \
  inline Status prefix##SetPointerMode(model::Handle* handle, prefix##PointerMode_t mode) { \
    handle->mode = mode;                                                                    \
    return PREFIX##_STATUS_SUCCESS;                                                         \
  }

MODEL_LIBRARY(cublas, cublasStatus_t, CUBLAS)
MODEL_LIBRARY(cusolverDn, cusolverStatus_t, CUSOLVER)
MODEL_LIBRARY(cusparse, cusparseStatus_t, CUSPARSE)

inline cublasStatus_t cublasSetWorkspace(model::Handle* handle, void* workspace, std::size_t /*bytes*/) {
  handle->workspace = workspace;
  return CUBLAS_STATUS_SUCCESS;
}
inline const char* cublasGetStatusName(cublasStatus_t /*status*/) { return "CUBLAS_STATUS_ALLOC_FAILED"; }
inline const char* cusparseGetErrorName(cusparseStatus_t /*status*/) { return "CUSPARSE_STATUS_ALLOC_FAILED"; }
// NOLINTEND(readability-identifier-naming)
