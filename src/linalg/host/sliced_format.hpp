// The omp executor's sparse format.
//
// Rows are taken in slices of eight, and a slice's entries are sorted into three kinds:
//   - diagonals, whose eight columns are consecutive: one index, and one vector load of x;
//   - gathers, with any eight columns;
//   - loose entries, which would leave either kind mostly empty, and are done one by one.
// Gaps in the first two hold -0, which no true entry does. Slices are grouped into chunks of about equal work, which
// are the items of the kernel.
#pragma once

#include <cmath>
#include <cstdint>

#include "linalg/number.hpp"

namespace runnel::linalg {

inline constexpr int slice_height = 8;

/// Where a chunk starts in each array. One more marks the end of the last.
struct Chunk {
  Index row = 0;
  Index value = 0;
  Index index = 0;
  Index loose = 0;
};

template <class N>
struct LooseEntry {
  std::int32_t row;
  std::int32_t column;
  N value;
};

/// For each slice, `indices` holds the number of diagonals, the number of gathers, each diagonal's first column and
/// each gather's eight columns. `values` holds eight for each diagonal, then eight for each gather. Rows after the last
/// whole slice have only loose entries.
template <class N>
struct SlicedArrays {
  Buffer<Chunk> chunks;
  Buffer<N> values;
  Buffer<std::int32_t> indices;
  Buffer<LooseEntry<N>> loose;
};

template <class N>
N gap() {
  return -N{};
}

template <class N>
bool is_gap(N value) {
  return is_zero(value) && std::signbit(real_part(value));
}

}  // namespace runnel::linalg
