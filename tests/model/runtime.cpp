// A strict model of the vendor's runtime, with two devices. It ends the process on any use that CUDA or HIP forbids.
//
// It is as lazy as the vendor may be: work runs only when somebody waits for it, or asks about it a second time, and
// then only what that depends on. So a missing wait reads stale data on every run.
#include <cuda_runtime_api.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <utility>

#include "capture.hpp"

namespace {

/// A stream's work up to some operation.
struct Point {
  CUstream_st* stream = nullptr;
  long position = 0;
};

}  // namespace

struct CUstream_st {  // NOLINT(readability-identifier-naming)
  int device = 0;
  int priority = 0;
  bool alive = true;
  bool asked = false;
  long done = 0;
  std::deque<std::function<cudaError_t()>> pending = {};
};

struct CUevent_st {  // NOLINT(readability-identifier-naming)
  int device;
  bool timed;
  Point point = {};
  std::chrono::steady_clock::time_point time = {};
};

namespace {

constexpr std::size_t device_bytes = std::size_t{1} << 30U;

enum class Kind { device, managed, pinned, pageable };

struct Piece {
  std::size_t bytes;
  Kind kind;
};

struct Runtime {
  std::mutex mutex;
  std::array<CUstream_st, 2> legacy{CUstream_st{0}, CUstream_st{1}};
  std::list<CUstream_st> streams;
  std::list<CUevent_st> events;
  std::map<const char*, Piece> memory;
  std::array<cudaError_t, 2> sticky{};
  std::array<bool, 2> peer_enabled{};
  model::Counters counters;
  bool exited = false;
};

Runtime& runtime() {
  static Runtime& instance = []() -> Runtime& {
    std::atexit([] {
      const std::lock_guard guard(runtime().mutex);
      runtime().exited = true;
    });
    return *new Runtime;
  }();
  return instance;
}

thread_local int current_device = 0;
thread_local cudaError_t last_error = cudaSuccess;
thread_local bool in_callback = false;

using model::forbid;

/// Every call goes through this.
template <class Function>
cudaError_t call(const Function& function) {
  forbid(in_callback, "a call from a callback");
  const std::lock_guard guard(runtime().mutex);
  forbid(runtime().exited, "a call after the runtime's exit handler");
  cudaError_t status = runtime().sticky.at(current_device);
  if (--model::failing_call() == 0) status = cudaErrorLaunchOutOfResources;
  if (status == cudaSuccess) {
    if constexpr (std::is_void_v<decltype(function())>) {
      function();
    } else {
      status = function();
    }
  }
  if (status == cudaSuccess || status == cudaErrorNotReady) {
    if (const cudaError_t raised = runtime().sticky.at(current_device)) status = raised;
  }
  if (status != cudaSuccess && status != cudaErrorNotReady) last_error = status;
  return status;
}

CUstream_st& any_stream(cudaStream_t stream) {
  forbid(stream == nullptr || stream == cudaStreamPerThread, "a stream whose meaning depends on flags or the thread");
  if (stream == cudaStreamLegacy) return runtime().legacy.at(current_device);
  forbid(!stream->alive, "a dead stream");
  return *stream;
}

CUstream_st& own_stream(cudaStream_t handle) {
  CUstream_st& stream = any_stream(handle);
  forbid(stream.device != current_device, "a wrong current device");
  return stream;
}

Point end_of(CUstream_st& stream) { return {&stream, stream.done + std::ssize(stream.pending)}; }

bool is_done(Point point) { return point.stream == nullptr || point.stream->done >= point.position; }

void run_to(Point point) {
  while (!is_done(point)) {
    cudaError_t& sticky = runtime().sticky.at(point.stream->device);
    const auto operation = std::move(point.stream->pending.front());
    if (sticky == cudaSuccess) sticky = operation();
    point.stream->pending.pop_front();
    ++point.stream->done;
  }
}

cudaError_t query(Point point) {
  if (is_done(point)) return cudaSuccess;
  point.stream->asked = !point.stream->asked;
  if (point.stream->asked) return cudaErrorNotReady;
  run_to(point);
  return cudaSuccess;
}

void wait_for_device() {
  ++runtime().counters.device_wide_waits;
  run_to(end_of(runtime().legacy.at(current_device)));
  for (CUstream_st& stream : runtime().streams) {
    if (stream.device == current_device) run_to(end_of(stream));
  }
}

Kind kind_of(const void* data, std::size_t bytes) {
  const auto* first = static_cast<const char*>(data);
  auto found = runtime().memory.upper_bound(first);
  if (found == runtime().memory.begin()) return Kind::pageable;
  const auto& [start, piece] = *--found;
  if (first >= start + piece.bytes) return Kind::pageable;
  forbid(first + bytes > start + piece.bytes, "a copy past the end of an allocation");
  return piece.kind;
}

cudaError_t allocate(void** data, std::size_t bytes, Kind kind) {
  return call([&] {
    if (model::spoil_capture()) return cudaErrorStreamCaptureUnsupported;
    if (bytes > device_bytes || posix_memalign(data, 256, bytes) != 0) return cudaErrorMemoryAllocation;
    std::memset(*data, 0xa5, std::min<std::size_t>(bytes, 1U << 20U));
    runtime().memory[static_cast<char*>(*data)] = {bytes, kind};
    return cudaSuccess;
  });
}

cudaError_t release(void* data, bool pinned) {
  return call([&] {
    const auto piece = runtime().memory.extract(static_cast<char*>(data));
    forbid(!piece || (piece.mapped().kind == Kind::pinned) != pinned, "freeing what that call did not allocate");
    ++runtime().counters.device_wide_waits;  // it may wait, but nobody can count on that
    std::memset(data, 0x5a, std::min<std::size_t>(piece.mapped().bytes, 1U << 20U));
    std::free(data);
  });
}

}  // namespace

const char* cudaGetErrorName(cudaError_t error) {
  if (error == cudaErrorIllegalAddress) return "cudaErrorIllegalAddress";
  return error == cudaErrorLaunchOutOfResources ? "cudaErrorLaunchOutOfResources" : "cudaErrorOther";
}
const char* cudaGetErrorString(cudaError_t /*error*/) { return "an error of the model"; }
cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaGetDeviceCount(int* count) {
  return call([&] { *count = 2; });
}

cudaError_t cudaGetDevice(int* device) {
  forbid(in_callback, "a call from a callback");
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  forbid(device < 0 || device > 1, "a device that does not exist");
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  return call([&] { *properties = {"the model", 9, 0, 4, 32, 2048, 1, 49152, device_bytes}; });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return call([&] {
    *least = 0;
    *greatest = -5;
  });
}

/// Access is one way: device 0 can reach device 1.
cudaError_t cudaDeviceCanAccessPeer(int* possible, int device, int /*peer*/) {
  return call([&] { *possible = device == 0 ? 1 : 0; });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned /*flags*/) {
  return call([&] {
    forbid(current_device != 0 || peer != 1, "peer access that is not possible");
    return std::exchange(runtime().peer_enabled.at(0), true) ? cudaErrorPeerAccessAlreadyEnabled : cudaSuccess;
  });
}

cudaError_t cudaMalloc(void** data, std::size_t bytes) { return allocate(data, bytes, Kind::device); }
cudaError_t cudaMallocManaged(void** data, std::size_t bytes, unsigned /*flags*/) {
  return allocate(data, bytes, Kind::managed);
}
cudaError_t cudaHostAlloc(void** data, std::size_t bytes, unsigned /*flags*/) {
  return allocate(data, bytes, Kind::pinned);
}
cudaError_t cudaFree(void* data) { return release(data, false); }
cudaError_t cudaFreeHost(void* data) { return release(data, true); }

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return call([&] {
    CUstream_st& own = own_stream(stream);
    const Kind source = kind_of(from, bytes);
    const Kind target = kind_of(to, bytes);
    const bool blocks =
        source == Kind::pageable || target == Kind::pageable || (source == Kind::pinned && target == Kind::pinned);
    if (blocks && !own.pending.empty()) ++runtime().counters.blocking_calls;
    std::function operation = [=] {
      std::memcpy(to, from, bytes);
      return cudaSuccess;
    };
    if (!model::capture(stream, operation)) own.pending.push_back(std::move(operation));
  });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  forbid(flags != cudaStreamNonBlocking, "a stream that is ordered with the legacy one");
  return call([&] { *stream = &runtime().streams.emplace_back(CUstream_st{current_device, priority}); });
}

void model::recreate(cudaStream_t stream) {
  call([&] {
    CUstream_st& old = runtime().streams.emplace_back(any_stream(stream));
    old.alive = false;
    *stream = {old.device, old.priority};
    for (CUevent_st& event : runtime().events) {
      if (event.point.stream == stream) event.point.stream = &old;
    }
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call([&] { any_stream(stream).alive = false; });
}
cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return call([&] { *device = any_stream(stream).device; });
}
cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return call([&] { *priority = any_stream(stream).priority; });
}
cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return call([&] { return query(end_of(own_stream(stream))); });
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call([&] {
    ++runtime().counters.host_waits;
    run_to(end_of(own_stream(stream)));
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return call([&] {
    forbid(event->point.stream == nullptr, "waiting for an event that was never recorded");
    own_stream(stream).pending.emplace_back([point = event->point] {
      run_to(point);
      return cudaSuccess;
    });
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call(
      [&] { *event = &runtime().events.emplace_back(CUevent_st{current_device, flags != cudaEventDisableTiming}); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call([&] {
    CUstream_st& own = own_stream(stream);
    forbid(event->device != own.device, "recording an event on another device");
    forbid(!is_done(event->point), "re-recording a pending event");
    const bool was_idle = own.pending.empty();
    own.pending.emplace_back([event] {
      event->time = std::chrono::steady_clock::now();
      return cudaSuccess;
    });
    event->point = end_of(own);
    if (was_idle) run_to(event->point);
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return call([&] { return query(event->point); });
}
cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call([&] {
    ++runtime().counters.host_waits;
    run_to(event->point);
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  return call([&] {
    forbid(!start->timed || !stop->timed || start->device != stop->device, "timing with such events");
    forbid(!is_done(start->point) || !is_done(stop->point), "timing with a pending event");
    *milliseconds = std::chrono::duration<float, std::milli>(stop->time - start->time).count();
  });
}

namespace model {

void forbid(bool happened, const char* what) {
  if (!happened) return;
  std::fprintf(stderr, "the model forbids %s\n", what);
  std::abort();
}

void launch(cudaStream_t stream, std::function<cudaError_t()> kernel) {
  if (capture(stream, kernel)) return;
  call([&] {
    own_stream(stream).pending.emplace_back([run = std::move(kernel)] {
      in_callback = true;
      const cudaError_t status = run();
      in_callback = false;
      return status;
    });
  });
}

void set_last_error(cudaError_t error) { last_error = error; }

Handle* create_handle() {
  forbid(spoil_capture(), "making a handle during a capture");
  Handle* handle = nullptr;
  call([&] {
    if (runtime().counters.failing_creations-- > 0) return;
    ++runtime().counters.handles_created;
    handle = new Handle{current_device};
  });
  return handle;
}

void destroy_handle(Handle* handle) {
  call([&] {
    forbid(handle->device != current_device, "a wrong current device");
    wait_for_device();
  });
  delete handle;
}

void bind_handle(Handle* handle, cudaStream_t stream) {
  call([&] { forbid(own_stream(stream).device != handle->device, "binding a handle to another device"); });
  handle->stream = stream;
  ++handle->bindings;
}

std::atomic<long>& failing_call() {
  static std::atomic<long> countdown{0};
  return countdown;
}

Counters& counters() { return runtime().counters; }

}  // namespace model
