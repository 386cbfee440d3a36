// Matrices and vectors for the linear algebra's tests, and their arithmetic done plainly.
#pragma once

#include <cmath>
#include <limits>
#include <random>
#include <runnel/linalg.hpp>
#include <vector>

#include "support/executors.hpp"

namespace runnel::test {

using linalg::HostCsr;
using linalg::Method;
using linalg::Status;
using Wide = std::complex<long double>;

inline constexpr std::array all_methods{Method::cg, Method::bicgstab, Method::gmres};

template <class T>
inline constexpr double rounding = std::numeric_limits<linalg::Real<T>>::epsilon();

/// Calls check(T{}) for each scalar type.
template <class Check>
void for_each_scalar(const Check& check) {
  check(float{});
  check(double{});
  check(std::complex<float>{});
  check(std::complex<double>{});
}

template <class T>
std::vector<T> random_vector(Index size, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<linalg::Real<T>> uniform(-1, 1);
  std::vector<T> values(size);
  for (T& value : values) {
    value = uniform(random);
    if constexpr (!std::is_floating_point_v<T>) value.imag(uniform(random));
  }
  return values;
}

template <class T>
std::vector<Wide> product(const HostCsr<T>& a, const std::vector<T>& x) {
  std::vector<Wide> y(a.rows());
  for (Index row = 0; row < a.rows(); ++row) {
    for (Index k = a.row_offsets()[row]; k < a.row_offsets()[row + 1]; ++k) {
      y[row] += Wide(a.values()[k]) * Wide(x[a.column_indices()[k]]);
    }
  }
  return y;
}

/// |actual - expected| / |expected|
template <class A, class B>
double relative_error(const std::vector<A>& actual, const std::vector<B>& expected) {
  EXPECT_EQ(actual.size(), expected.size());
  long double difference = 0;
  long double size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    difference += std::norm(Wide(actual.at(i)) - Wide(expected[i]));
    size += std::norm(Wide(expected[i]));
  }
  return difference == 0 ? 0 : static_cast<double>(std::sqrt(difference / size));
}

template <class T>
bool all_finite(const std::vector<T>& values) {
  return std::ranges::all_of(values, [](T value) { return std::isfinite(std::abs(value)); });
}

template <class T>
struct Solution {
  linalg::SolveResult result;
  std::vector<T> x;
};

template <class T>
Solution<T> solve_on(const Stream& stream, const HostCsr<T>& matrix, const std::vector<T>& b,
                     const linalg::SolveOptions& options, bool jacobi = false, std::vector<T> guess = {}) {
  guess.resize(b.size());
  const linalg::Csr<T> a(stream, matrix);
  const Buffer<T> x = to_device(stream, guess);
  const auto result =
      jacobi ? linalg::solve(stream, a, linalg::Jacobi<T>(stream, matrix), to_device(stream, b), x, options)
             : linalg::solve(stream, a, to_device(stream, b), x, options);
  return {result, to_host(stream, x)};
}

}  // namespace runnel::test
