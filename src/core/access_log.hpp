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

  /// Makes room to `add` the access. Returns whether no other queue can have one here, so that there is no conflict.
  bool prepare(ByteRange range, bool writes, const Queue& queue) {
    const bool is_private = is_private_to(queue);
    if (range != whole_ || !(is_private || writes)) (writes ? writes_ : reads_).expect_one();
    return is_private;
  }

  /// Appends the accesses of other queues that an access by `queue` must follow.
  void find_conflicts(ByteRange range, bool writes, const Queue& queue, std::vector<Mark>& conflicts);

  /// Notes an access by the queue's last entry, which follows all that `find_conflicts` gave.
  void add(ByteRange range, bool writes, Queue& queue) {
    (writes ? writes_ : reads_).expect_none();
    Mark& mark = writes ? whole_write_ : whole_read_;
    if (range == whole_ && mark.queue.get() == &queue && is_private_to(queue)) {
      mark.sequence = queue.submitted;
    } else {
      add_slowly(range, writes, queue);
    }
  }

  /// Appends the accesses that are not complete.
  void list_unfinished(std::vector<Mark>& marks);

 private:
  static bool is_of(const Mark& mark, const Queue& queue) noexcept { return !mark.queue || mark.queue.get() == &queue; }
  bool is_whole_only() const noexcept { return writes_.size() + reads_.size() == 0; }
  bool is_private_to(const Queue& queue) const noexcept {
    return is_whole_only() && is_of(whole_write_, queue) && is_of(whole_read_, queue);
  }
  void add_slowly(ByteRange range, bool writes, Queue& queue);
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
