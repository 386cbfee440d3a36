#include <fmt/core.h>
#include <unistd.h>

#include <runnel/error.hpp>
#include <runnel/linalg/host_csr.hpp>
#include <utility>

#include "linalg/instantiate.hpp"

namespace runnel::linalg {

template <Scalar T>
HostCsr<T> poisson(Index n) {
  constexpr Index largest = 1290;  // whose cube is the last below 2^31
  if (n < 1 || n > largest)
    throw InvalidArgument(fmt::format("poisson: the grid size {} is not from 1 to {}", n, largest));
  const Index rows = n * n * n;
  const Index entries = 7 * rows - 6 * n * n;
  const Index bytes = entries * Index{sizeof(T) + sizeof(std::int32_t)} + rows * Index{sizeof(Index)};
  if (bytes / sysconf(_SC_PAGESIZE) > sysconf(_SC_PHYS_PAGES)) {
    throw OutOfMemory(
        fmt::format("poisson: a grid of size {} needs {} GiB, more than this machine has", n, bytes >> 30));
  }

  std::vector<Index> offsets{0};
  std::vector<std::int32_t> columns;
  std::vector<T> values;
  offsets.reserve(rows + 1);
  columns.reserve(entries);
  values.reserve(entries);
  const auto add = [&](Index column, Real<T> value) {
    columns.push_back(static_cast<std::int32_t>(column));
    values.emplace_back(value);
  };
  for (Index row = 0; row < rows; ++row) {
    for (const Index stride : {n * n, n, Index{1}}) {
      if (row / stride % n > 0) add(row - stride, -1);
    }
    add(row, 6);
    for (const Index stride : {Index{1}, n, n * n}) {
      if (row / stride % n < n - 1) add(row + stride, -1);
    }
    offsets.push_back(std::ssize(values));
  }
  return {rows, rows, std::move(offsets), std::move(columns), std::move(values)};
}

#define RUNNEL_INSTANTIATE(T) template HostCsr<T> poisson(Index)
RUNNEL_FOR_EACH_SCALAR(RUNNEL_INSTANTIATE);
#undef RUNNEL_INSTANTIATE

}  // namespace runnel::linalg
