// Times Runnel on an NVIDIA GPU beside plain CUDA.
#include <cmath>
#include <runnel/native/cuda.hpp>

#include "runnel_cg.hpp"

namespace runnel::benchmarks {
namespace {

using cuda::check;

constexpr int batch = 500;

__global__ void bare_increment(double* x) { *x += 1; }

__global__ void bare_triad(Index n, const double* x, const double* y, double* z) {
  const Index i = static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < n) z[i] = x[i] + 3 * y[i];
}

struct Increment {
  RUNNEL_FN void operator()(Index /*i*/, double* x) const { *x += 1; }
};

struct Triad {
  RUNNEL_FN void operator()(Index i, const double* x, const double* y, double* z) const { z[i] = x[i] + 3 * y[i]; }
};

/// Calls function() `count` times and waits for the device.
template <class Function>
Measure per_call(int count, Function function) {
  return per_operation(count, [count, function] {
    for (int k = 0; k < count; ++k) function();
    check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  });
}

void compare_launches(const Stream& stream, cudaStream_t bare) {
  const Buffer<double> x = to_device(stream, std::vector<double>{0});
  stream.synchronize();
  double launches = 0;
  compare("launch", microseconds,
          per_call(batch,
                   [&] {
                     ++launches;
                     parallel_for(stream, "increment", 1, Increment{}, read_write(x));
                   }),
          {{"bare CUDA",
            per_call(batch,
                     [&] {
                       ++launches;
                       bare_increment<<<1, 1, 0, bare>>>(x.data());
                     }),
            1 / 1.1}});
  require(to_host(stream, x).front() == launches, "some launches did not run");
}

void compare_allocations(const Stream& stream, cudaStream_t bare) {
  cudaMemPool_t pool = nullptr;
  check(cudaDeviceGetDefaultMemPool(&pool, stream.executor().device_id()), "cudaDeviceGetDefaultMemPool");
  std::uint64_t keep_all = UINT64_MAX;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all), "cudaMemPoolSetAttribute");
  compare("allocate and free 1 MB", nanoseconds, per_call(batch, [&] { Buffer<char>(stream, 1 << 20); }),
          {{"cudaMallocAsync",
            per_call(batch,
                     [&] {
                       void* data = nullptr;
                       check(cudaMallocAsync(&data, 1 << 20, bare), "cudaMallocAsync");
                       check(cudaFreeAsync(data, bare), "cudaFreeAsync");
                     }),
            1}});
}

void compare_triads(const Stream& stream, cudaStream_t bare) {
  constexpr Index n = Index{1} << 26;
  const Buffer<double> x(stream, n), y(stream, n), ours(stream, n), theirs(stream, n);
  fill(stream, x, 1.0);
  fill(stream, y, 2.0);
  stream.synchronize();
  compare(
      "triad of 64M", microseconds,
      per_call(10, [&] { parallel_for(stream, "triad", n, Triad{}, read(x), read(y), write(ours)); }),
      {{"bare CUDA", per_call(10, [&] { bare_triad<<<n / 256, 256, 0, bare>>>(n, x.data(), y.data(), theirs.data()); }),
        1 / 1.03}});
  require(to_host(stream, ours) == to_host(stream, theirs), "the triads differ");
}

/// Textbook CG over cuSPARSE and cuBLAS, which reads its scalars on the host.
class LibraryCg {
 public:
  LibraryCg(const Stream& stream, cudaStream_t bare, const linalg::HostCsr<double>& matrix,
            const std::vector<double>& b)
      : n_(static_cast<int>(matrix.rows())),
        offsets_(to_device(stream, std::vector<int>(matrix.row_offsets().begin(), matrix.row_offsets().end()))),
        columns_(to_device(stream, matrix.column_indices())),
        values_(to_device(stream, matrix.values())),
        inverse_(linalg::Jacobi<double>(stream, matrix).inverse_diagonal()),
        b_(to_device(stream, b)),
        x_(stream, n_),
        r_(stream, n_),
        z_(stream, n_),
        p_(stream, n_),
        q_(stream, n_),
        bare_(bare) {
    stream.synchronize();
    check(cublasCreate(&blas_), "cublasCreate");
    check(cublasSetStream(blas_, bare), "cublasSetStream");
    check(cusparseCreate(&sparse_), "cusparseCreate");
    check(cusparseSetStream(sparse_, bare), "cusparseSetStream");
    check(cusparseCreateCsr(&a_, n_, n_, matrix.entries(), offsets_.data(), columns_.data(), values_.data(),
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F),
          "cusparseCreateCsr");
    check(cusparseCreateDnVec(&from_, n_, p_.data(), CUDA_R_64F), "cusparseCreateDnVec");
    check(cusparseCreateDnVec(&to_, n_, q_.data(), CUDA_R_64F), "cusparseCreateDnVec");
    std::size_t size = 0;
    multiply(cusparseSpMV_bufferSize, &size);
    workspace_ = Buffer<char>(stream, static_cast<Index>(size) + 1);
    stream.synchronize();
    multiply(cusparseSpMV_preprocess, workspace_.data());
  }
  LibraryCg(const LibraryCg&) = delete;
  LibraryCg& operator=(const LibraryCg&) = delete;
  ~LibraryCg() {
    cusparseDestroyDnVec(from_);
    cusparseDestroyDnVec(to_);
    cusparseDestroySpMat(a_);
    cusparseDestroy(sparse_);
    cublasDestroy(blas_);
  }

  Outcome solve(const Request& request) {
    Outcome outcome;
    outcome.seconds = per_call(1, [&] { outcome.iterations = iterate(request); })();
    outcome.energy = dot(b_, x_);
    return outcome;
  }

 private:
  using Vector = Buffer<double>;

  template <class Call, class Last>
  void multiply(Call call, Last last) {
    const double one = 1;
    const double zero = 0;
    check(call(sparse_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a_, from_, &zero, to_, CUDA_R_64F,
               CUSPARSE_SPMV_ALG_DEFAULT, last),
          "cusparseSpMV");
  }

  double dot(const Vector& a, const Vector& b) {
    double result = 0;
    check(cublasDdot(blas_, n_, a.data(), 1, b.data(), 1, &result), "cublasDdot");
    return result;
  }

  void axpy(double alpha, const Vector& x, const Vector& y) {
    check(cublasDaxpy(blas_, n_, &alpha, x.data(), 1, y.data(), 1), "cublasDaxpy");
  }

  int iterate(const Request& request) {
    for (const Vector& vector : {x_, p_})
      check(cudaMemsetAsync(vector.data(), 0, vector.size_bytes(), bare_), "cudaMemsetAsync");
    check(cublasDcopy(blas_, n_, b_.data(), 1, r_.data(), 1), "cublasDcopy");
    const double goal = request.rtol * request.rtol * dot(b_, b_);
    int done = 0;
    for (double last_rho = 1; done < request.iterations && dot(r_, r_) > goal; ++done) {
      check(cublasDdgmm(blas_, CUBLAS_SIDE_LEFT, n_, 1, r_.data(), n_, inverse_.data(), 1, z_.data(), n_),
            "cublasDdgmm");
      const double rho = dot(r_, z_);
      const double beta = rho / last_rho;
      check(cublasDscal(blas_, n_, &beta, p_.data(), 1), "cublasDscal");
      axpy(1, z_, p_);
      multiply(cusparseSpMV, workspace_.data());
      const double alpha = rho / dot(p_, q_);
      axpy(alpha, p_, x_);
      axpy(-alpha, q_, r_);
      last_rho = rho;
    }
    return done;
  }

  int n_;
  Buffer<int> offsets_, columns_;
  Vector values_;
  Buffer<const double> inverse_;
  Vector b_, x_, r_, z_, p_, q_;
  Buffer<char> workspace_;
  cudaStream_t bare_;
  cublasHandle_t blas_ = nullptr;
  cusparseHandle_t sparse_ = nullptr;
  cusparseSpMatDescr_t a_ = nullptr;
  cusparseDnVecDescr_t from_ = nullptr, to_ = nullptr;
};

void compare_solves(const Stream& stream, cudaStream_t bare, const std::string& name, int n, int points,
                    double target) {
  const auto matrix = stencil(n, points);
  const std::vector<double> b = right_hand_side(matrix.rows());
  const RunnelCg ours(stream.executor(), matrix, b);
  LibraryCg theirs(stream, bare, matrix, b);
  constexpr Request request{20000, 1e-8};
  Outcome last;
  const auto our_iteration = [&] {
    last = ours.solve(request);
    return last.seconds / last.iterations;
  };
  const auto their_iteration = [&] {
    const Outcome outcome = theirs.solve(request);
    require_same_answer(last, outcome, "cuSPARSE");
    return outcome.seconds / outcome.iterations;
  };
  compare("CG iteration, " + name, microseconds, our_iteration, {{"cuSPARSE, cuBLAS", their_iteration, target}}, 5);
}

void run() {
  const Stream stream(Executor::open("cuda"));
  check(cudaSetDevice(stream.executor().device_id()), "cudaSetDevice");
  cudaStream_t bare = nullptr;
  check(cudaStreamCreateWithFlags(&bare, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  std::printf("%s\n\n", stream.executor().attributes().name.c_str());
  print_heading();
  compare_launches(stream, bare);
  compare_allocations(stream, bare);
  compare_triads(stream, bare);
  for (const int points : {7, 27}) {
    compare_solves(stream, bare, std::to_string(points) + "-point 3e4", 31, points, 3);
    compare_solves(stream, bare, std::to_string(points) + "-point 2e6", 126, points, 1.2);
  }
}

}  // namespace
}  // namespace runnel::benchmarks

int main() {
  try {
    runnel::benchmarks::run();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
