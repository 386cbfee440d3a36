// The backend's kernels, for the model.
#include "backend_api/fill_piece.hpp"
#include "backends/gpu/fill.hpp"
#include "backends/gpu/loop.hpp"

void runnel::gpu::launch_fill(StreamHandle stream, void* to, std::size_t bytes, std::span<const std::byte> pattern) {
  backend::for_each_fill_piece(to, bytes, pattern, [stream](const auto& piece) {
    model::launch(stream, [piece] {
      piece(0, 1);
      return cudaSuccess;
    });
  });
}

void runnel::gpu::launch_loop_start(StreamHandle stream, LoopState* state, LoopState start) {
  model::launch(stream, [=] {
    *state = start;
    return cudaSuccess;
  });
}

cudaError_t runnel::gpu::add_loop_test(cudaGraphNode_t* node, cudaGraph_t graph, std::span<const cudaGraphNode_t> after,
                                       cudaGraphConditionalHandle condition, LoopState* state) {
  return model::add_kernel_node(node, graph, after, [=] {
    *condition = state->take_pass() ? 1 : 0;
    return cudaSuccess;
  });
}
