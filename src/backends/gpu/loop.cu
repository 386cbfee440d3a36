#include "backends/gpu/loop.hpp"

namespace runnel::gpu {
namespace {

__global__ void start_loop(LoopState* state, LoopState start) { *state = start; }

__global__ void test_loop(cudaGraphConditionalHandle condition, LoopState* state) {
  cudaGraphSetConditional(condition, state->take_pass() ? 1 : 0);
}

}  // namespace

void launch_loop_start(StreamHandle stream, LoopState* state, LoopState start) {
  start_loop<<<1, 1, 0, stream>>>(state, start);
}

Status add_loop_test(cudaGraphNode_t* node, cudaGraph_t graph, std::span<const cudaGraphNode_t> after,
                     cudaGraphConditionalHandle condition, LoopState* state) {
  void* arguments[] = {&condition, &state};
  const cudaKernelNodeParams parameters{reinterpret_cast<void*>(&test_loop), dim3(1), dim3(1), 0, arguments, nullptr};
  return cudaGraphAddKernelNode(node, graph, after.data(), after.size(), &parameters);
}

}  // namespace runnel::gpu
