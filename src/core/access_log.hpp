// AccessLog: the unfinished declared accesses to one piece of memory.
#pragma once

#include <vector>

#include "core/byte_range.hpp"
#include "core/interval_tree.hpp"
#include "core/queue.hpp"

namespace runnel::core {

/// Guarded by the runtime's lock.
class AccessLog {
 public:
  explicit AccessLog(ByteRange whole = {0, ~std::uintptr_t{0}}) noexcept : whole_(whole) {}

  /// Starts afresh for a new allocation, which counts as a write at `allocated`.
  void reset(ByteRange whole, Mark allocated) noexcept;

  /// Appends the accesses of other queues that an access by `queue` must follow.
  void find_conflicts(ByteRange range, bool writes, const Queue& queue, std::vector<Mark>& conflicts);

  /// Notes an access by the queue's last entry, which follows all that `find_conflicts` gave.
  void add(ByteRange range, bool writes, Queue& queue);

  /// Appends the accesses that are not complete.
  void list_unfinished(std::vector<Mark>& marks);

 private:
  void forget_settled();

  // Most accesses are to a whole buffer, from one stream at a time. Those need no tree.
  ByteRange whole_;
  Mark whole_write_;
  Mark whole_read_;
  IntervalTree writes_;
  IntervalTree reads_;
  std::size_t forget_at_ = 0;
};

}  // namespace runnel::core
