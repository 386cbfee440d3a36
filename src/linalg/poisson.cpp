#include <fmt/core.h>
#include <unistd.h>

#include <runnel/error.hpp>
#include <runnel/linalg/host_csr.hpp>
#include <utility>

#include "linalg/instantiate.hpp"

namespace runnel::linalg {

namespace {

Index grid_points(Index n) {
  constexpr Index largest = 1290;  // whose cube is the last below 2^31
  if (n < 1 || n > largest)
    throw InvalidArgument(fmt::format("poisson: the grid size {} is not from 1 to {}", n, largest));
  return n * n * n;
}

}  // namespace

template <class T>
HostCsr<T> poisson(Index n) {
  return poisson<T>(n, 0, grid_points(n));
}

template <class T>
HostCsr<T> poisson(Index n, Index first_row, Index row_count) {
  const Index size = grid_points(n);
  if (first_row < 0 || row_count < 0 || row_count > size - first_row) {
    throw InvalidArgument(fmt::format("poisson: {} rows from {} do not lie in {}", row_count, first_row, size));
  }
  const Index entries = 7 * row_count;  // at most
  const Index bytes = entries * Index{sizeof(T) + sizeof(std::int32_t)} + row_count * Index{sizeof(Index)};
  if (bytes / sysconf(_SC_PAGESIZE) > sysconf(_SC_PHYS_PAGES)) {
    throw OutOfMemory(
        fmt::format("poisson: a grid of size {} needs {} GiB, more than this machine has", n, bytes >> 30));
  }

  std::vector<Index> offsets{0};
  std::vector<std::int32_t> columns;
  std::vector<T> values;
  offsets.reserve(row_count + 1);
  columns.reserve(entries);
  values.reserve(entries);
  const auto add = [&](Index column, Real<T> value) {
    columns.push_back(static_cast<std::int32_t>(column));
    values.emplace_back(value);
  };
  for (Index row = first_row; row < first_row + row_count; ++row) {
    for (const Index stride : {n * n, n, Index{1}}) {
      if (row / stride % n > 0) add(row - stride, -1);
    }
    add(row, 6);
    for (const Index stride : {Index{1}, n, n * n}) {
      if (row / stride % n < n - 1) add(row + stride, -1);
    }
    offsets.push_back(std::ssize(values));
  }
  return {row_count, size, std::move(offsets), std::move(columns), std::move(values)};
}

#define RUNNEL_INSTANTIATE(T)         \
  template HostCsr<T> poisson(Index); \
  template HostCsr<T> poisson(Index, Index, Index)
RUNNEL_FOR_EACH_SCALAR(RUNNEL_INSTANTIATE);
#undef RUNNEL_INSTANTIATE

}  // namespace runnel::linalg
