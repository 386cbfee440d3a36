// A polynomial preconditioner, three damped Jacobi sweeps, which must save each method a third of its iterations.
#include <cstdio>
#include <runnel/linalg.hpp>
#include <string>

namespace rn = runnel;
namespace la = runnel::linalg;

namespace {

class Sweeps final : public la::LinearOperator<double> {
 public:
  Sweeps(const rn::Stream& stream, const la::Csr<double>& a, const la::Jacobi<double>& jacobi)
      : a_(a), inverse_(jacobi.inverse_diagonal()), product_(stream, a.rows()) {}

  rn::Index rows() const override { return a_.rows(); }
  rn::Index columns() const override { return a_.columns(); }
  bool is_recordable() const override { return true; }

  void apply(const rn::Stream& stream, const rn::Buffer<const double>& r, const rn::Buffer<double>& z) const override {
    la::multiply(stream, inverse_, r, z);
    la::scale(stream, damping, z);
    for (int sweep = 1; sweep < 3; ++sweep) {
      a_.apply(stream, z, product_);
      rn::parallel_for(
          stream, "sweep", rows(),
          [] RUNNEL_FN(rn::Index i, const double* inverse, const double* b, const double* ax, double* x) {
            x[i] += damping * inverse[i] * (b[i] - ax[i]);
          },
          rn::read(inverse_), rn::read(r), rn::read(product_), rn::read_write(z));
    }
  }

 private:
  static constexpr double damping = 0.8;

  la::Csr<double> a_;
  rn::Buffer<const double> inverse_;
  rn::Buffer<double> product_;
};

}  // namespace

int main() try {
  const rn::Stream stream(rn::Executor::open());
  const la::HostCsr<double> matrix = la::poisson<double>(12);
  const la::Csr<double> a(stream, matrix);
  const la::Jacobi<double> jacobi(stream, matrix);
  const Sweeps sweeps(stream, a, jacobi);
  const rn::Buffer<double> b(stream, a.rows());
  const rn::Buffer<double> x(stream, a.rows());
  rn::parallel_for(
      stream, "load", b.size(), [] RUNNEL_FN(rn::Index i, double* to) { to[i] = static_cast<double>(i % 7); },
      rn::write(b));

  bool right = true;
  for (const la::Method method : {la::Method::cg, la::Method::bicgstab, la::Method::gmres}) {
    const auto iterations = [&](const la::LinearOperator<double>& preconditioner) {
      rn::fill(stream, x, 0.0);
      const la::SolveResult result = la::solve(stream, a, preconditioner, b, x, {.method = method, .rtol = 1e-9});
      right = right && result.converged() && result.relative_residual <= 1e-9;
      return static_cast<int>(result.iterations);
    };
    const int plain = iterations(jacobi);
    const int swept = iterations(sweeps);
    std::printf("%s: %d iterations instead of %d\n", std::string(to_string(method)).c_str(), swept, plain);
    right = right && 3 * swept <= 2 * plain;
  }
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
