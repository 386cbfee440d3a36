// HaloPlan: which elements of a vector a rank sends and receives for a product.
#pragma once

#include <cstdint>
#include <runnel/mpi/distributed_csr.hpp>
#include <span>

namespace runnel::mpi {

struct HaloPlan {
  /// All ranks call this together. `columns` are those of this rank's entries.
  HaloPlan(const RowPartition& partition, std::span<const std::int32_t> columns);

  std::vector<std::int32_t> ghosts;  // the other ranks' columns, in order
  std::vector<Part> receives;        // of `ghosts`
  std::vector<std::int32_t> wanted;  // this rank's elements that others need, counted from its first
  std::vector<Part> sends;           // of `wanted`
};

}  // namespace runnel::mpi
