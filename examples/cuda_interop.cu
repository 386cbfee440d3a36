// A library function that takes its caller's cudaStream_t, and mixes a Runnel kernel with cuBLAS on it.
#include <iostream>
#include <runnel/native/cuda.hpp>
#include <runnel/runnel.hpp>

namespace rn = runnel;

/// Queues x /= |x| on the caller's stream. Nothing here waits for the device.
void normalise(cudaStream_t callers, double* x, int n) {
  const rn::Stream stream = rn::cuda::adopt(callers);
  const auto vector = rn::Buffer<double>::borrow(stream.executor(), x, n);
  const rn::Buffer<double> norm(stream, 1);
  stream.enqueue_native(
      "norm",
      [n](rn::NativeContext& context, const double* from, double* result) {
        cublasHandle_t blas = rn::cuda::blas(context, rn::ScalarMode::device);
        rn::cuda::check(cublasDnrm2(blas, n, from, 1, result), "cublasDnrm2");
      },
      rn::read(vector), rn::write(norm));
  rn::parallel_for(
      stream, "divide", n, [] RUNNEL_FN(rn::Index i, double* to, const double* by) { to[i] /= *by; },
      rn::read_write(vector), rn::read(norm));
}

int main() {
  if (const rn::BackendInfo cuda = rn::describe(rn::Backend::cuda); !cuda.available) {
    std::cerr << cuda.reason << '\n';
    return 3;
  }
  double values[] = {3, 4};
  double* x = nullptr;
  cudaStream_t stream = nullptr;
  rn::cuda::check(cudaStreamCreate(&stream), "cudaStreamCreate");
  rn::cuda::check(cudaMalloc(&x, sizeof values), "cudaMalloc");
  rn::cuda::check(cudaMemcpyAsync(x, values, sizeof values, cudaMemcpyDefault, stream), "cudaMemcpyAsync");
  normalise(stream, x, 2);
  rn::cuda::check(cudaMemcpyAsync(values, x, sizeof values, cudaMemcpyDefault, stream), "cudaMemcpyAsync");
  rn::cuda::check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
  rn::cuda::check(cudaStreamDestroy(stream), "cudaStreamDestroy");
  rn::cuda::check(cudaFree(x), "cudaFree");
  std::cout << values[0] << ' ' << values[1] << '\n';
  return std::abs(values[0] - 0.6) + std::abs(values[1] - 0.8) < 1e-15 ? 0 : 1;
}
