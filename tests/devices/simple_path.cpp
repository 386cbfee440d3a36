// One file for nvcc, hipcc and icpx. Its lambdas run on that vendor's streams and on the host's, beside native work on
// an adopted stream. The argument is the executor; the status is 77 if that has no device.
#include <cstdio>
#include <runnel/runnel.hpp>
#include <stdexcept>

#if defined(RUNNEL_FOR_CUDA)
#include <runnel/native/cuda.hpp>
#elif defined(RUNNEL_FOR_HIP)
#include <runnel/native/hip.hpp>
#else
#include <runnel/native/sycl.hpp>
#endif

namespace rn = runnel;

namespace {

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

void add_one(const rn::Stream& stream, const rn::Buffer<int>& x) {
  rn::parallel_for(stream, "add one", x.size(), [] RUNNEL_FN(rn::Index i, int* to) { ++to[i]; }, rn::read_write(x));
}

void check_kernels(const rn::Stream& stream) {
  const rn::Buffer<int> x(stream, 5000);
  const rn::Buffer<int> results(stream, 2);
  rn::fill(stream, x, 0);
  rn::fill(stream, results, 0);
  add_one(stream, x);
  rn::exclusive_scan(stream, x, x);
  const auto weight = static_cast<int>(results.size());
  rn::parallel_sum(
      stream, "sum", x.size(), results, [weight] RUNNEL_FN(rn::Index i, const int* from) { return weight * from[i]; },
      rn::read(x));
  rn::parallel_for(
      stream, "count", rn::Shape<2>{{3, 4}},
      [] RUNNEL_FN(rn::Index, rn::Index, int* count) { rn::atomic_add(count + 1, 1); }, rn::read_write(results));
  require(rn::to_host(stream, results) == std::vector<int>{5000 * 4999, 12}, "the kernels gave a wrong result");
}

/// Native work clears x, Runnel adds one, native work copies the result, and Runnel adds one again.
void check_adoption(const rn::Executor& executor) {
  const rn::Stream own(executor);
  const rn::Buffer<int> x = rn::to_device(own, std::vector{7, 7});
  own.synchronize();
  int* const data = x.data();
#if defined(RUNNEL_FOR_CUDA)
  cudaStream_t native = nullptr;
  rn::cuda::check(cudaStreamCreateWithFlags(&native, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  rn::cuda::check(cudaMemsetAsync(data, 0, sizeof(int), native), "cudaMemsetAsync");
  add_one(rn::cuda::adopt(native), x);
  rn::cuda::check(cudaMemcpyAsync(data + 1, data, sizeof(int), cudaMemcpyDefault, native), "cudaMemcpyAsync");
  add_one(rn::cuda::adopt(native), x);
  rn::cuda::check(cudaStreamDestroy(native), "cudaStreamDestroy");
  own.enqueue_native("handles", [](rn::NativeContext& context) {
    require(rn::cuda::blas(context) && rn::cuda::solver(context) && rn::cuda::sparse(context), "a handle is null");
  });
#elif defined(RUNNEL_FOR_HIP)
  hipStream_t native = nullptr;
  rn::hip::check(hipStreamCreateWithFlags(&native, hipStreamNonBlocking), "hipStreamCreateWithFlags");
  rn::hip::check(hipMemsetAsync(data, 0, sizeof(int), native), "hipMemsetAsync");
  add_one(rn::hip::adopt(native), x);
  rn::hip::check(hipMemcpyAsync(data + 1, data, sizeof(int), hipMemcpyDefault, native), "hipMemcpyAsync");
  add_one(rn::hip::adopt(native), x);
  rn::hip::check(hipStreamDestroy(native), "hipStreamDestroy");
  own.enqueue_native(
      "handle", [](rn::NativeContext& context) { require(rn::hip::sparse(context) != nullptr, "the handle is null"); });
#else
  {
    sycl::queue native(rn::sycl::queue(own).get_device(), sycl::property::queue::in_order{});
    native.memset(data, 0, sizeof(int));
    add_one(rn::sycl::adopt(native), x);
    native.memcpy(data + 1, data, sizeof(int));
    add_one(rn::sycl::adopt(native), x);
  }
#endif
  require(rn::to_host(own, x) == std::vector{2, 2}, "native and Runnel work did not run in program order");
}

#ifdef RUNNEL_FOR_SYCL
template <class Exception, class Function>
void require_throws(const Function& function, const char* what) {
  try {
    function();
  } catch (const Exception&) {
    return;
  }
  require(false, what);
}

void check_sycl_errors(const rn::Executor& executor) {
  const rn::Stream stream(executor);
  stream.enqueue_native("raise", [](rn::NativeContext& context) {
    rn::sycl::queue(context).submit(
        [](sycl::handler& handler) { handler.host_task([] { throw std::range_error("late"); }); });
  });
  require_throws<rn::TaskFailed>([&] { stream.synchronize(); }, "an asynchronous error was lost");
  check_kernels(stream);
  require_throws<rn::InvalidArgument>([&] { rn::sycl::adopt(sycl::queue(rn::sycl::queue(stream).get_device())); },
                                      "an out-of-order queue was adopted");
}
#endif

}  // namespace

int main(int argc, char** argv) {
  try {
    const rn::Executor executor = rn::Executor::open(argc > 1 ? argv[1] : "auto");
    check_kernels(rn::Stream(executor));
    if (executor == executor.master()) return 0;
    check_adoption(executor);
#ifdef RUNNEL_FOR_SYCL
    check_sycl_errors(executor);
#endif
    return 0;
  } catch (const rn::Unavailable& error) {
    std::printf("skipped: %s\n", error.what());
    return 77;
  } catch (const std::exception& error) {
    std::printf("%s\n", error.what());
    return 1;
  }
}
