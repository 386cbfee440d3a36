// Times CG at 3e4 rows on sim beside reference. The kernels declare nothing, so sim must find every access itself.
#include <algorithm>
#include <chrono>
#include <runnel/linalg.hpp>

#include "sections.hpp"
#include "table.hpp"

namespace runnel::benchmarks {
namespace {

struct Timing {
  double seconds;
  double residual;
};

Timing time_raw_cg(const char* executor, const linalg::HostCsr<double>& matrix, int iterations) {
  const Stream stream(Executor::open(executor));
  const Index n = matrix.rows();
  const auto offsets = to_device(stream, matrix.row_offsets());
  const auto columns = to_device(stream, matrix.column_indices());
  const auto values = to_device(stream, matrix.values());
  const std::array vectors{to_device(stream, std::vector<double>(n, 0)), to_device(stream, std::vector<double>(n, 1)),
                           to_device(stream, std::vector<double>(n, 1)), Buffer<double>(stream, n)};
  const auto scalars = to_device(stream, std::vector<double>{static_cast<double>(n), 0, 0});
  const auto [x, r, p, q, s] =
      std::array{vectors[0].data(), vectors[1].data(), vectors[2].data(), vectors[3].data(), scalars.data()};
  const auto product = [starts = offsets.data(), at = columns.data(), a = values.data()](Index i, const double* from,
                                                                                         double* to) {
    double sum = 0;
    for (Index k = starts[i]; k < starts[i + 1]; ++k) sum += a[k] * from[at[k]];
    return (to[i] = sum) * from[i];
  };
  const auto residual = [](Index i, const double* rho, const double* pq, const double* ap, double* rest) {
    rest[i] -= *rho / *pq * ap[i];
    return rest[i] * rest[i];
  };
  const auto direction = [](Index i, const double* rho, const double* next_rho, const double* pq, const double* rest,
                            double* d, double* u) {
    u[i] += *rho / *pq * d[i];
    d[i] = rest[i] + *next_rho / *rho * d[i];
  };

  stream.synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int k = 0; k < iterations; ++k) {
    const int now = k % 2;
    parallel_sum(stream, "product", n, scalars.slice(2, 1), product, p, q);
    parallel_sum(stream, "residual", n, scalars.slice(1 - now, 1), residual, s + now, s + 2, q, r);
    parallel_for(stream, "direction", n, direction, s + now, s + 1 - now, s + 2, r, p, x);
  }
  const double squared = to_host(stream, scalars)[iterations % 2];
  return {std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), std::sqrt(squared)};
}

}  // namespace

void compare_sim() {
  constexpr int iterations = 75;  // a whole solve
  const auto matrix = linalg::poisson<double>(31);
  const double expected = time_raw_cg("reference", matrix, iterations).residual;
  const auto on = [&](const char* executor) -> Measure {
    return [&, executor] {
      const Timing timing = time_raw_cg(executor, matrix, iterations);
      require(std::abs(timing.residual / expected - 1) < 1e-3, "sim and reference computed different answers");
      return timing.seconds / iterations;
    };
  };
  compare("raw CG on sim, first solve", milliseconds, on("sim"), {{"reference", on("reference"), 0.01}}, 1);
  compare("raw CG on sim, later solves", milliseconds, on("sim"), {{"reference", on("reference"), 0.01}}, 3);
}

}  // namespace runnel::benchmarks
