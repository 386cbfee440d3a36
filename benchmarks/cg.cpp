// Times an iteration of Jacobi CG on the automatic executor beside Eigen's on the host. Arguments are Matrix Market
// files to time after the built-in stencils.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <runnel/linalg.hpp>
#include <stdexcept>

#include "contender.hpp"

namespace runnel::benchmarks {
namespace {

constexpr int iterations = 40;  // few enough that the smallest problem has not converged
constexpr int rounds = 9;

class RunnelCg final : public Contender {
 public:
  RunnelCg(const linalg::HostCsr<double>& matrix, const std::vector<double>& b)
      : a_(stream_, matrix), jacobi_(stream_, matrix), b_(to_device(stream_, b)), x_(stream_, matrix.rows()) {}

  void solve(int count) override {
    fill(stream_, x_, 0.0);
    linalg::solve(stream_, a_, jacobi_, b_, x_, {.method = linalg::Method::cg, .rtol = 0, .max_iterations = count});
  }

  std::vector<double> solution() override { return to_host(stream_, x_); }

 private:
  Stream stream_{Executor::open()};
  linalg::Csr<double> a_;
  linalg::Jacobi<double> jacobi_;
  Buffer<double> b_;
  Buffer<double> x_;
};

/// Diffusion on an n by n by n grid with a different coefficient on every edge.
linalg::HostCsr<double> stencil(int n, int points) {
  const auto conductivity = [](int point) { return 1.5 + std::sin(0.7 * point); };
  std::vector<linalg::Triplet<double>> entries;
  for (int row = 0; row < n * n * n; ++row) {
    double diagonal = 0.01;
    for (int neighbour = 0; neighbour < 27; ++neighbour) {
      const std::array step{neighbour / 9 - 1, neighbour / 3 % 3 - 1, neighbour % 3 - 1};
      const std::array at{row / (n * n) + step[0], row / n % n + step[1], row % n + step[2]};
      const auto moves = 3 - std::ranges::count(step, 0);
      if (moves == 0 || (points == 7 && moves > 1) || std::ranges::min(at) < 0 || std::ranges::max(at) >= n) continue;
      const int column = (at[0] * n + at[1]) * n + at[2];
      entries.push_back({row, column, -(conductivity(row) + conductivity(column))});
      diagonal -= entries.back().value;
    }
    entries.push_back({row, row, diagonal});
  }
  return {Index{n} * n * n, Index{n} * n * n, entries};
}

template <class Function>
double seconds_of(const Function& function) {
  const auto start = std::chrono::steady_clock::now();
  function();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Microseconds an iteration, with the start and the end of each solve included.
double time_iteration(Contender& contender) {
  int solves = 0;
  double seconds = 0;
  for (; seconds < 0.04; ++solves) seconds += seconds_of([&] { contender.solve(iterations); });
  return seconds / solves / iterations * 1e6;
}

void require_same_answer(const std::vector<double>& ours, const std::vector<double>& theirs) {
  double difference = 0;
  double size = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    difference += std::pow(ours[i] - theirs[i], 2);
    size += std::pow(theirs[i], 2);
  }
  if (!(std::sqrt(difference / size) < 1e-3)) throw std::runtime_error("Runnel and Eigen computed different answers");
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Prints one row, and returns whether Runnel was the faster.
bool compare(const std::string& name, const linalg::HostCsr<double>& matrix) {
  std::vector<double> b(matrix.rows());
  for (std::size_t i = 0; i < b.size(); ++i) b[i] = 1 + std::cos(static_cast<double>(i));
  std::unique_ptr<Contender> ours;
  const double setup = seconds_of([&] { ours = std::make_unique<RunnelCg>(matrix, b); });
  const auto serial = make_eigen(matrix, b, 1);
  const auto threaded = make_eigen(matrix, b, Executor::open("omp").attributes().compute_units);

  std::vector<double> our_times;
  std::vector<double> their_times;
  std::vector<double> ratios;
  for (int round = 0; round < (matrix.rows() > 1000000 ? 3 : rounds); ++round) {
    our_times.push_back(time_iteration(*ours));
    their_times.push_back(std::min(time_iteration(*serial), time_iteration(*threaded)));
    ratios.push_back(their_times.back() / our_times.back());
  }
  require_same_answer(ours->solution(), threaded->solution());
  fmt::print("{:<18}{:>9}{:>11.1f}{:>11.1f}{:>9.2f}   {:.2f} to {:.2f}{:>11.0f}\n", name, matrix.rows(),
             median(our_times), median(their_times), median(ratios), std::ranges::min(ratios), std::ranges::max(ratios),
             setup * 1e6 / median(our_times));
  std::fflush(stdout);
  return median(ratios) > 1;
}

bool run(std::span<char*> files) {
  fmt::print("Jacobi CG on {}: microseconds an iteration, and set-up in iterations\n",
             Executor::open().attributes().name);
  fmt::print("{:<18}{:>9}{:>11}{:>11}{:>9}   {:<12}{:>11}\n", "matrix", "rows", "Runnel", "Eigen", "ratio", "spread",
             "set-up");
  bool faster = true;
  for (const int points : {7, 27}) {
    for (const int n : {10, 31, 126}) faster &= compare(fmt::format("{}-point", points), stencil(n, points));
  }
  for (const char* file : files)
    faster &= compare(std::filesystem::path(file).filename(), io::read_matrix<double>(file));
  return faster;
}

}  // namespace
}  // namespace runnel::benchmarks

int main(int argc, char** argv) {
  try {
    if (runnel::benchmarks::run({argv + 1, argv + argc})) return 0;
    std::fputs("Runnel was not the faster on every matrix\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  return 1;
}
