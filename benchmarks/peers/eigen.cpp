// Eigen's CG in its fastest form: row-major and with both triangles, which lets it thread the product.
#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCore>

#include "../table.hpp"
#include "protocol.hpp"

namespace runnel::benchmarks {
namespace {

void serve(System& system) {
  using Matrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;
  const Eigen::Map<const Matrix> a(system.rows(), system.rows(), system.offsets.back(), system.offsets.data(),
                                   system.columns.data(), system.values.data());
  const Eigen::Map<const Eigen::VectorXd> b(system.b.data(), system.rows());
  Eigen::ConjugateGradient<Matrix, Eigen::Lower | Eigen::Upper> solver;
  Eigen::VectorXd x;
  print_ready(seconds_of([&] { solver.compute(a); }));
  for (Request request; read_request(request);) {
    solver.setTolerance(request.rtol).setMaxIterations(request.iterations);
    const double seconds = per_operation(1, [&] { x = solver.solve(b); })();
    print_outcome({seconds, static_cast<int>(solver.iterations()), b.dot(x)});
  }
}

}  // namespace
}  // namespace runnel::benchmarks

int main(int argc, char** argv) { return runnel::benchmarks::run_peer(argc, argv, runnel::benchmarks::serve); }
