// Textbook CG over MKL's BLAS and its optimised sparse product.
#include <mkl.h>

#include <optional>

#include "../table.hpp"
#include "protocol.hpp"

namespace runnel::benchmarks {
namespace {

class MklCg {
 public:
  explicit MklCg(System& system)
      : n_(system.rows()), b_(system.b), inverse_(n_), x_(n_), r_(n_), z_(n_), p_(n_), q_(n_) {
    check(mkl_sparse_d_create_csr(&a_, SPARSE_INDEX_BASE_ZERO, n_, n_, system.offsets.data(), system.offsets.data() + 1,
                                  system.columns.data(), system.values.data()));
    check(mkl_sparse_set_mv_hint(a_, SPARSE_OPERATION_NON_TRANSPOSE, general, 100000));
    check(mkl_sparse_optimize(a_));
    for (int row = 0; row < n_; ++row) {
      for (int k = system.offsets[row]; k < system.offsets[row + 1]; ++k) {
        if (system.columns[k] == row) inverse_[row] = 1 / system.values[k];
      }
    }
  }
  MklCg(const MklCg&) = delete;
  MklCg& operator=(const MklCg&) = delete;
  ~MklCg() { mkl_sparse_destroy(a_); }

  int solve(const Request& request) {
    std::fill(x_.begin(), x_.end(), 0);
    std::fill(p_.begin(), p_.end(), 0);
    r_ = b_;
    const double goal = request.rtol * request.rtol * dot(b_, b_);
    int done = 0;
    for (double last_rho = 1; done < request.iterations && dot(r_, r_) > goal; ++done) {
      precondition();
      const double rho = dot(r_, z_);
      cblas_daxpby(n_, 1, z_.data(), 1, rho / last_rho, p_.data(), 1);
      check(mkl_sparse_d_mv(SPARSE_OPERATION_NON_TRANSPOSE, 1, a_, general, p_.data(), 0, q_.data()));
      const double alpha = rho / dot(p_, q_);
      cblas_daxpy(n_, alpha, p_.data(), 1, x_.data(), 1);
      cblas_daxpy(n_, -alpha, q_.data(), 1, r_.data(), 1);
      last_rho = rho;
    }
    return done;
  }

  double energy() const { return dot(b_, x_); }

 private:
  using Vector = std::vector<double>;
  static constexpr matrix_descr general{SPARSE_MATRIX_TYPE_GENERAL, SPARSE_FILL_MODE_FULL, SPARSE_DIAG_NON_UNIT};

  static void check(sparse_status_t status) { require(status == SPARSE_STATUS_SUCCESS, "a sparse call of MKL failed"); }
  double dot(const Vector& a, const Vector& b) const { return cblas_ddot(n_, a.data(), 1, b.data(), 1); }

  void precondition() {
#pragma omp parallel for simd if (parallel : n_ > 4000)
    for (int i = 0; i < n_; ++i) z_[i] = inverse_[i] * r_[i];
  }

  int n_;
  const Vector& b_;
  Vector inverse_, x_, r_, z_, p_, q_;
  sparse_matrix_t a_ = nullptr;
};

void serve(System& system) {
  mkl_free(mkl_malloc(64, 64));  // loads the library before the clock starts
  std::optional<MklCg> cg;
  print_ready(seconds_of([&] { cg.emplace(system); }));
  for (Request request; read_request(request);) {
    int iterations = 0;
    const double seconds = per_operation(1, [&] { iterations = cg.value().solve(request); })();
    print_outcome({seconds, iterations, cg.value().energy()});
  }
}

}  // namespace
}  // namespace runnel::benchmarks

int main(int argc, char** argv) { return runnel::benchmarks::run_peer(argc, argv, runnel::benchmarks::serve); }
