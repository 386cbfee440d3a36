#include "linalg/samples.hpp"

namespace runnel::test {
namespace {

class Sparse : public OnExecutor {
 public:
  template <class T>
  std::vector<T> apply(const HostCsr<T>& matrix, const std::vector<T>& x) const {
    const Buffer<T> y(stream, matrix.rows());
    fill(stream, y, T(NAN));
    linalg::Csr<T>(stream, matrix).apply(stream, to_device(stream, x), y);
    return to_host(stream, y);
  }
};
RUNNEL_ON_EVERY_EXECUTOR(Sparse);

/// Bands with holes, scattered entries, empty rows and a few full ones.
template <class T>
HostCsr<T> mixed_matrix(int rows, int columns) {
  std::mt19937 random(static_cast<unsigned>(rows));
  const auto values = random_vector<T>(1000, 4);
  std::vector<linalg::Triplet<T>> entries;
  const auto add = [&](int row, int column) {
    if (column >= 0 && column < columns) entries.push_back({row, column, values[random() % 1000]});
  };
  for (int row = 0; row < rows; ++row) {
    if (row % 29 == 5) continue;
    for (const int offset : {-9, -1, 0, 1, 20}) {
      if (random() % 5 != 0) add(row, row + offset);
    }
    for (auto k = random() % 6; k > 0; --k) add(row, static_cast<int>(random() % columns));
    for (int column = 0; row % 701 == 3 && column < columns; ++column) add(row, column);
  }
  return {rows, columns, entries};
}

TEST_P(Sparse, TheProductMatchesPlainArithmetic) {
  for_each_scalar([this]<class T>(T) {
    for (const auto& [rows, columns] : {std::pair{0, 3}, {1, 1}, {7, 30}, {8, 8}, {64, 5}, {203, 203}, {3001, 2500}}) {
      const HostCsr<T> matrix = mixed_matrix<T>(rows, columns);
      const auto x = random_vector<T>(columns, 5);
      EXPECT_LE(relative_error(apply(matrix, x), product(matrix, x)), 20 * rounding<T>) << rows << " by " << columns;
    }
  });
}

TEST_P(Sparse, TheFusedDotMatchesPlainArithmetic) {
  for_each_scalar([this]<class T>(T) {
    const HostCsr<T> matrix = mixed_matrix<T>(1003, 1003);
    const auto x = random_vector<T>(1003, 6);
    const auto expected = product(matrix, x);
    Wide dot = 0;
    for (std::size_t i = 0; i < x.size(); ++i) dot += std::conj(Wide(x[i])) * expected[i];
    const Buffer<T> y(stream, 1003);
    const Buffer<T> result(stream, 1);
    linalg::Csr<T>(stream, matrix).apply_and_dot(stream, to_device(stream, x), y, result);
    EXPECT_LE(relative_error(to_host(stream, y), expected), 20 * rounding<T>);
    EXPECT_LE(std::abs(Wide(to_host(stream, result)[0]) - dot), 1000 * rounding<T>);
  });
}

TEST_P(Sparse, EmptyRowsOverwriteTheOutput) {
  const HostCsr<double> matrix(4, 4, {{2, 3, 5}, {0, 2, 2}, {2, 0, 7}, {0, 0, 1}});
  EXPECT_THAT(apply(matrix, {1, 1, 1, 1}), testing::ElementsAre(3, 0, 12, 0));
}

TEST_P(Sparse, ANanReachesOnlyTheRowsThatUseIt) {
  const HostCsr<double> matrix = mixed_matrix<double>(203, 203);
  for (const Index spoiled : {0, 50, 101, 202}) {
    std::vector<double> x(203, 1);
    x[spoiled] = NAN;
    const auto y = apply(matrix, x);
    for (Index row = 0; row < 203; ++row) EXPECT_EQ(std::isnan(y[row]), matrix.at(row, spoiled) != 0) << row;
  }
}

TEST_P(Sparse, OperandsAreChecked) {
  const linalg::Csr<double> a(stream, linalg::poisson<double>(2));
  const Buffer<double> x(stream, 8);
  EXPECT_THAT([&] { a.apply(stream, x, x); }, throws<InvalidArgument>("overlaps"));
  EXPECT_THAT([&] { a.apply(stream, x.slice(0, 7), Buffer<double>(stream, 8)); }, throws<InvalidArgument>("x has 7"));
}

TEST(HostMatrix, WithValuesKeepsThePattern) {
  const HostCsr<double> pattern(2, 3, {{1, 2, 0}, {0, 1, 0}, {0, 1, 0}});
  EXPECT_EQ(pattern.with_values({4, 5}), HostCsr<double>(2, 3, {{0, 1, 4}, {1, 2, 5}}));
  EXPECT_THAT([&] { pattern.with_values({4}); }, throws<InvalidArgument>("2 column indices for 1 values"));
}

TEST(HostMatrix, SortsRowsAndSumsDuplicates) {
  const HostCsr<double> matrix(2, 3, {0, 3, 4}, {2, 0, 2, 2}, {1, 2, 3, 0});
  EXPECT_THAT(matrix.row_offsets(), testing::ElementsAre(0, 2, 3));
  EXPECT_THAT(matrix.column_indices(), testing::ElementsAre(0, 2, 2));
  EXPECT_THAT(matrix.values(), testing::ElementsAre(2, 4, 0));
}

TEST(HostMatrix, RefusesInconsistentArrays) {
  EXPECT_THAT([] { HostCsr<double>(1, 1, {0, 1}, {1}, {1}); }, throws<InvalidArgument>("column 1"));
  EXPECT_THAT([] { HostCsr<double>(2, 1, {0, 2, 1}, {0}, {1}); }, throws<InvalidArgument>("row offsets"));
  EXPECT_THAT([] { HostCsr<double>(1, 1, {{-1, 0, 1}}); }, throws<InvalidArgument>("row -1"));
}

TEST(HostMatrix, PoissonIsTheSevenPointLaplacian) {
  const HostCsr<double> matrix = linalg::poisson<double>(3);
  EXPECT_EQ(matrix.entries(), 135);
  EXPECT_EQ(matrix.at(13, 13), 6);
  for (const Index neighbour : {4, 10, 12, 14, 16, 22}) EXPECT_EQ(matrix.at(13, neighbour), -1);
  EXPECT_EQ(matrix.at(2, 3), 0);
}

}  // namespace
}  // namespace runnel::test
