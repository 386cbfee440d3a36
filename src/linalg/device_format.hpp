// The sparse format of the device backends.
//
// A thread multiplies one *run* of entries. Runs are stored in slices of 32, interleaved, so that neighbouring threads
// read neighbouring addresses. The first runs are the heads of the rows. What a very long row has beyond its head is
// cut into further runs, whose sums a first kernel leaves for the row to add up. So no thread does much more than the
// others, and the order of each sum is fixed.
#pragma once

#include <cstdint>
#include <runnel/linalg/host_csr.hpp>
#include <vector>

namespace runnel::linalg {

inline constexpr Index runs_per_slice = 32;

template <Scalar T>
struct DeviceFormat {
  std::vector<Index> slice_starts{0};  // into `columns` and `values`
  std::vector<std::int32_t> columns;   // -1 past the end of a run
  std::vector<T> values;
  Index first_tail = 0;            // the first run that is not a head; a multiple of 32
  std::vector<Index> tail_starts;  // row i has the tails [tail_starts[i], tail_starts[i + 1]); empty if none has any
};

// The plug-ins call this. Their compilers would spell a constraint differently in its symbol.
template <class T>
RUNNEL_API DeviceFormat<T> to_device_format(const HostCsr<T>& matrix);

}  // namespace runnel::linalg
