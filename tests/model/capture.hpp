// What the model's streams and its graphs know of each other.
#pragma once

#include <cuda_runtime_api.h>

namespace model {

void forbid(bool happened, const char* what);

/// Whether the calling thread is capturing. If so, a call that is unsafe then has spoiled the capture.
bool spoil_capture();

/// If the stream is being captured, takes the operation as a node.
bool capture(cudaStream_t stream, std::function<cudaError_t()>& operation);

}  // namespace model
