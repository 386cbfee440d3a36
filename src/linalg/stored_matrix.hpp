// The base of each backend's sparse format.
#pragma once

#include <runnel/linalg/host_csr.hpp>
#include <runnel/linalg/linear_operator.hpp>

namespace runnel::linalg {

template <Scalar T>
class StoredMatrix : public LinearOperator<T> {
 public:
  explicit StoredMatrix(const HostCsr<T>& matrix) : rows_(matrix.rows()), columns_(matrix.columns()) {}
  Index rows() const final { return rows_; }
  Index columns() const final { return columns_; }

 private:
  Index rows_;
  Index columns_;
};

}  // namespace runnel::linalg
