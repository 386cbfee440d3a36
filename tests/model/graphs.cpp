// The model's graphs. Of the nodes that are free to run, the latest runs first, so that a missing edge shows.
#include <algorithm>
#include <list>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "capture.hpp"

// NOLINTBEGIN(readability-identifier-naming): these are the vendor's
struct CUgraphNode_st {
  std::function<cudaError_t()> run;
  std::vector<cudaGraphNode_t> after;
};

/// A handle shares its contents with the executables and the parents that were made from it.
struct CUgraph_st {
  struct Contents {
    std::list<CUgraphNode_st> nodes;
    std::list<unsigned> conditions;
    std::list<CUgraph_st> bodies;
    cudaGraph_t last_body = nullptr;
  };
  std::shared_ptr<Contents> contents = std::make_shared<Contents>();
};

struct CUgraphExec_st {
  CUgraph_st graph;
};
// NOLINTEND(readability-identifier-naming)

namespace {

struct OpenCapture {
  cudaStream_t stream;
  CUgraph_st graph = {};
  std::vector<cudaGraphNode_t> ends = {};
  bool spoiled = false;
};

thread_local OpenCapture* open_capture = nullptr;

OpenCapture& capture_of(cudaStream_t stream) {
  model::forbid(open_capture == nullptr || open_capture->stream != stream,
                "a stream that this thread is not capturing");
  return *open_capture;
}

cudaError_t run_graph(const CUgraph_st& graph) {
  std::set<const CUgraphNode_st*> done;
  const auto is_free = [&done](const CUgraphNode_st& node) {
    return !done.contains(&node) &&
           std::ranges::all_of(node.after, [&done](auto* before) { return done.contains(before); });
  };
  const auto& nodes = graph.contents->nodes;
  while (done.size() < nodes.size()) {
    const CUgraphNode_st& node = *std::find_if(nodes.rbegin(), nodes.rend(), is_free);
    if (const cudaError_t status = node.run()) return status;
    done.insert(&node);
  }
  return cudaSuccess;
}

}  // namespace

bool model::spoil_capture() {
  if (open_capture != nullptr) open_capture->spoiled = true;
  return open_capture != nullptr;
}

bool model::capture(cudaStream_t stream, std::function<cudaError_t()>& operation) {
  if (open_capture == nullptr || open_capture->stream != stream) return false;
  cudaGraphNode_t node = nullptr;
  add_kernel_node(&node, &open_capture->graph, open_capture->ends, std::move(operation));
  open_capture->ends = {node};
  return true;
}

cudaError_t model::add_kernel_node(cudaGraphNode_t* node, cudaGraph_t graph, std::span<const cudaGraphNode_t> after,
                                   std::function<cudaError_t()> kernel) {
  forbid(std::set(after.begin(), after.end()).size() != after.size(), "a repeated dependency");
  *node = &graph->contents->nodes.emplace_back(CUgraphNode_st{std::move(kernel), {after.begin(), after.end()}});
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  model::forbid(stream == cudaStreamLegacy || open_capture != nullptr, "beginning such a capture");
  open_capture = new OpenCapture{stream};
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const std::unique_ptr<OpenCapture> ended(&capture_of(stream));
  open_capture = nullptr;
  *graph = ended->spoiled ? nullptr : new CUgraph_st(ended->graph);
  return ended->spoiled ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* nodes, const void* /*edges*/,
                                                std::size_t count, unsigned /*flags*/) {
  capture_of(stream).ends.assign(nodes, nodes + count);
  return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, void* /*id*/,
                                     cudaGraph_t* /*graph*/, const cudaGraphNode_t** nodes, const void** /*edges*/,
                                     std::size_t* count) {
  const OpenCapture& capture = capture_of(stream);
  *status = capture.spoiled ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
  *nodes = capture.ends.data();
  *count = capture.ends.size();
  return cudaSuccess;
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned /*flags*/) {
  *graph = new CUgraph_st;
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t graph, unsigned /*value*/,
                                             unsigned /*flags*/) {
  *handle = &graph->contents->conditions.emplace_back(1);  // undefined, until a kernel sets it
  return cudaSuccess;
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                             const void* /*edges*/, std::size_t count, cudaGraphNodeParams* parameters) {
  cudaGraph_t body = graph->contents->last_body = &graph->contents->bodies.emplace_back();
  parameters->conditional.phGraph_out = &graph->contents->last_body;
  return model::add_kernel_node(node, graph, {after, count}, [body, condition = parameters->conditional.handle] {
    cudaError_t status = cudaSuccess;
    while (status == cudaSuccess && *condition != 0) status = run_graph(*body);
    return status;
  });
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                       std::size_t count, cudaGraph_t child) {
  return model::add_kernel_node(node, graph, {after, count}, [copy = *child] { return run_graph(copy); });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  __atomic_add_fetch(&model::counters().graph_launches, 1, __ATOMIC_RELAXED);
  model::launch(stream, [graph = executable->graph] { return run_graph(graph); });
  return cudaSuccess;
}
