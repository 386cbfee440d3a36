// Runnel's side of the CG benchmarks.
#pragma once

#include <numeric>
#include <runnel/linalg.hpp>

#include "peers/protocol.hpp"
#include "systems.hpp"
#include "table.hpp"

namespace runnel::benchmarks {

class RunnelCg {
 public:
  RunnelCg(const Executor& executor, const linalg::HostCsr<double>& matrix, const std::vector<double>& b)
      : stream_(executor),
        host_b_(b),
        a_(stream_, matrix),
        jacobi_(stream_, matrix),
        b_(to_device(stream_, b)),
        x_(stream_, matrix.rows()) {}

  /// The start of the solve and its final check of the residual are timed too.
  Outcome solve(const Request& request) const {
    linalg::SolveResult result;
    const double seconds = per_operation(1, [&] {
      fill(stream_, x_, 0.0);
      result =
          linalg::solve(stream_, a_, jacobi_, b_, x_,
                        {.method = linalg::Method::cg, .rtol = request.rtol, .max_iterations = request.iterations});
    })();
    const std::vector<double> x = to_host(stream_, x_);
    return {seconds, static_cast<int>(result.iterations), std::inner_product(x.begin(), x.end(), host_b_.begin(), 0.0)};
  }

 private:
  Stream stream_;
  const std::vector<double>& host_b_;
  linalg::Csr<double> a_;
  linalg::Jacobi<double> jacobi_;
  Buffer<double> b_;
  Buffer<double> x_;
};

inline void require_same_answer(const Outcome& ours, const Outcome& theirs, const std::string& peer) {
  require(std::abs(theirs.energy / ours.energy - 1) < 1e-3, "Runnel and " + peer + " computed different answers");
}

}  // namespace runnel::benchmarks
