#include "backends/gpu/fill.hpp"

#ifdef RUNNEL_GPU_IS_HIP
#include <hip/hip_runtime.h>
#endif

#include "backend_api/fill_piece.hpp"

namespace runnel::gpu {
namespace {

constexpr unsigned block = 256;

template <class Piece>
__global__ void fill_kernel(const Piece piece) {
  piece(blockIdx.x * block + threadIdx.x, gridDim.x * block);
}

}  // namespace

void launch_fill(StreamHandle stream, void* to, std::size_t bytes, std::span<const std::byte> pattern) {
  backend::for_each_fill_piece(to, bytes, pattern, [stream](const auto& piece) {
    fill_kernel<<<static_cast<unsigned>(piece.threads() / block), block, 0, stream>>>(piece);
  });
}

}  // namespace runnel::gpu
