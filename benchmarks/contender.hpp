// One library's conjugate gradients, as the benchmark sees it.
#pragma once

#include <memory>
#include <runnel/linalg/host_csr.hpp>
#include <vector>

namespace runnel::benchmarks {

class Contender {
 public:
  virtual ~Contender() = default;

  /// Runs so many iterations of Jacobi CG from x = 0.
  virtual void solve(int iterations) = 0;
  virtual std::vector<double> solution() = 0;
};

std::unique_ptr<Contender> make_eigen(const linalg::HostCsr<double>& matrix, const std::vector<double>& b, int threads);

}  // namespace runnel::benchmarks
