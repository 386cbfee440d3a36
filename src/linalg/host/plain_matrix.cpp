#include <runnel/copy.hpp>
#include <runnel/parallel_for.hpp>

#include "linalg/host/host_matrices.hpp"
#include "linalg/instantiate.hpp"
#include "linalg/number.hpp"
#include "linalg/stored_matrix.hpp"

namespace runnel::linalg {
namespace {

template <Scalar T>
class PlainMatrix final : public StoredMatrix<T> {
 public:
  PlainMatrix(const Stream& stream, const HostCsr<T>& matrix)
      : StoredMatrix<T>(matrix),
        offsets_(to_device(stream, matrix.row_offsets())),
        columns_(to_device(stream, matrix.column_indices())),
        values_(numbers(to_device(stream, matrix.values()))) {}

  void apply(const Stream& stream, const Buffer<const T>& x, const Buffer<T>& y) const override {
    const auto row_product = [](Index row, const Index* offsets, const std::int32_t* columns, const N* values,
                                const N* from, N* to) {
      N sum{};
      for (Index k = offsets[row]; k < offsets[row + 1]; ++k) sum = sum + values[k] * from[columns[k]];
      to[row] = sum;
    };
    parallel_for(stream, "spmv", y.size(), row_product, read(offsets_), read(columns_), read(values_), read(numbers(x)),
                 write(numbers(y)));
  }

 private:
  using N = Number<T>;
  Buffer<Index> offsets_;
  Buffer<std::int32_t> columns_;
  Buffer<N> values_;
};

}  // namespace

template <Scalar T>
std::shared_ptr<const LinearOperator<T>> store_plain(const Stream& stream, const HostCsr<T>& matrix) {
  return std::make_shared<PlainMatrix<T>>(stream, matrix);
}

#define RUNNEL_INSTANTIATE(T) \
  template std::shared_ptr<const LinearOperator<T>> store_plain(const Stream&, const HostCsr<T>&)
RUNNEL_FOR_EACH_SCALAR(RUNNEL_INSTANTIATE);
#undef RUNNEL_INSTANTIATE

}  // namespace runnel::linalg
