// Eigen's CG in its fastest form: row-major and with both triangles, which lets it thread the product.
#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCore>

#include "contender.hpp"

namespace runnel::benchmarks {
namespace {

class EigenCg final : public Contender {
 public:
  EigenCg(const linalg::HostCsr<double>& matrix, const std::vector<double>& b, int threads)
      : b_(Eigen::Map<const Eigen::VectorXd>(b.data(), matrix.rows())), threads_(threads) {
    std::vector<int> offsets;
    for (const Index offset : matrix.row_offsets()) offsets.push_back(static_cast<int>(offset));
    a_ = Eigen::Map<const Matrix>(matrix.rows(), matrix.columns(), matrix.entries(), offsets.data(),
                                  matrix.column_indices().data(), matrix.values().data());
    solver_.setTolerance(0).compute(a_);
  }

  void solve(int iterations) override {
    Eigen::setNbThreads(threads_);
    x_ = solver_.setMaxIterations(iterations).solve(b_);
  }

  std::vector<double> solution() override { return {x_.begin(), x_.end()}; }

 private:
  using Matrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;
  Matrix a_;
  Eigen::VectorXd b_;
  Eigen::VectorXd x_;
  Eigen::ConjugateGradient<Matrix, Eigen::Lower | Eigen::Upper> solver_;
  int threads_;
};

}  // namespace

std::unique_ptr<Contender> make_eigen(const linalg::HostCsr<double>& matrix, const std::vector<double>& b,
                                      int threads) {
  return std::make_unique<EigenCg>(matrix, b, threads);
}

}  // namespace runnel::benchmarks
