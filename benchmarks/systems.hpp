// The linear systems that the benchmarks solve.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <runnel/linalg/host_csr.hpp>
#include <vector>

namespace runnel::benchmarks {

/// Diffusion on an n by n by n grid, with 7 or 27 points and a different coefficient on every edge.
inline linalg::HostCsr<double> stencil(int n, int points) {
  const int rows = n * n * n;
  std::vector<double> conductivity(rows);
  for (int row = 0; row < rows; ++row) conductivity[row] = 1.5 + std::sin(0.7 * row);
  std::vector<Index> offsets{0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;
  columns.reserve(Index{rows} * points);
  values.reserve(Index{rows} * points);
  for (int row = 0; row < rows; ++row) {
    std::size_t diagonal = 0;
    double sum = 0.01;
    for (int neighbour = 0; neighbour < 27; ++neighbour) {
      const std::array<int, 3> step{neighbour / 9 - 1, neighbour / 3 % 3 - 1, neighbour % 3 - 1};
      const int moves = std::abs(step[0]) + std::abs(step[1]) + std::abs(step[2]);
      if (points == 7 && moves > 1) continue;
      const std::array<int, 3> at{row / (n * n) + step[0], row / n % n + step[1], row % n + step[2]};
      if (std::min({at[0], at[1], at[2]}) < 0 || std::max({at[0], at[1], at[2]}) >= n) continue;
      if (moves == 0) diagonal = values.size();
      columns.push_back((at[0] * n + at[1]) * n + at[2]);
      values.push_back(moves == 0 ? 0 : -(conductivity[row] + conductivity[columns.back()]));
      sum -= values.back();
    }
    values[diagonal] = sum;
    offsets.push_back(static_cast<Index>(values.size()));
  }
  return {rows, rows, std::move(offsets), std::move(columns), std::move(values)};
}

inline std::vector<double> right_hand_side(Index rows) {
  std::vector<double> b(rows);
  for (Index i = 0; i < rows; ++i) b[i] = 1 + std::cos(static_cast<double>(i));
  return b;
}

}  // namespace runnel::benchmarks
