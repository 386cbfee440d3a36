#include "linalg/device_format.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/instantiate.hpp"

namespace runnel::linalg {
namespace {

/// Entries [begin, end) of the CSR arrays.
struct RunOfEntries {
  Index begin;
  Index end;
};

template <Scalar T>
void append_slice(DeviceFormat<T>& format, const HostCsr<T>& matrix, std::span<const RunOfEntries> runs) {
  Index width = 0;
  for (const RunOfEntries& run : runs) width = std::max(width, run.end - run.begin);
  const Index start = format.slice_starts.back();
  format.slice_starts.push_back(start + width * runs_per_slice);
  format.columns.resize(format.slice_starts.back(), -1);
  format.values.resize(format.slice_starts.back());
  for (Index lane = 0; lane < std::ssize(runs); ++lane) {
    for (Index k = runs[lane].begin, place = start + lane; k < runs[lane].end; ++k, place += runs_per_slice) {
      format.columns[place] = matrix.column_indices()[k];
      format.values[place] = matrix.values()[k];
    }
  }
}

}  // namespace

template <class T>
DeviceFormat<T> to_device_format(const HostCsr<T>& matrix) {
  const std::span<const Index> offsets = matrix.row_offsets();
  Index longest = 0;
  for (Index row = 0; row < matrix.rows(); ++row) longest = std::max(longest, offsets[row + 1] - offsets[row]);
  // The longest row then has about as many tails as a tail has entries.
  const Index tail_length = std::max<Index>(32, static_cast<Index>(std::sqrt(static_cast<double>(longest))));

  DeviceFormat<T> format;
  std::vector<RunOfEntries> heads;
  std::vector<RunOfEntries> tails;
  format.tail_starts.push_back(0);
  for (Index first = 0; first < matrix.rows(); first += runs_per_slice) {
    const Index last = std::min(first + runs_per_slice, matrix.rows());
    // A head is at most about twice the slice's mean, which bounds the padding.
    const Index head_length = std::min(4 + 2 * (offsets[last] - offsets[first]) / (last - first), 4 * tail_length);
    heads.clear();
    for (Index row = first; row < last; ++row) {
      const Index end = offsets[row + 1];
      heads.push_back({offsets[row], std::min(offsets[row] + head_length, end)});
      for (Index k = heads.back().end; k < end; k += tail_length) tails.push_back({k, std::min(k + tail_length, end)});
      format.tail_starts.push_back(std::ssize(tails));
    }
    append_slice(format, matrix, heads);
  }

  format.first_tail = (std::ssize(format.slice_starts) - 1) * runs_per_slice;
  for (std::span<const RunOfEntries> rest = tails; !rest.empty();) {
    const std::size_t count = std::min<std::size_t>(rest.size(), runs_per_slice);
    append_slice(format, matrix, rest.first(count));
    rest = rest.subspan(count);
  }
  if (tails.empty()) format.tail_starts = {};
  return format;
}

#define RUNNEL_INSTANTIATE(T) template DeviceFormat<T> to_device_format(const HostCsr<T>&)
RUNNEL_FOR_EACH_SCALAR(RUNNEL_INSTANTIATE);
#undef RUNNEL_INSTANTIATE

}  // namespace runnel::linalg
