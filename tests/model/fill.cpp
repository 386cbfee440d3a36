// The backend's kernel, for the model.
#include "backends/gpu/fill.hpp"

#include "backend_api/fill_piece.hpp"

void runnel::gpu::launch_fill(StreamHandle stream, void* to, std::size_t bytes, std::span<const std::byte> pattern) {
  backend::for_each_fill_piece(to, bytes, pattern, [stream](const auto& piece) {
    model::launch(stream, [piece] {
      piece(0, 1);
      return cudaSuccess;
    });
  });
}
