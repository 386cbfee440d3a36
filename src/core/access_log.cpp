#include "core/access_log.hpp"

#include <utility>

namespace runnel::core {
namespace {

constexpr ByteRange everything{0, ~std::uintptr_t{0}};

/// Spares the reference count when the queue stays the same.
void move_to_end(Mark& mark, Queue& queue) {
  if (mark.queue.get() != &queue) mark.queue = queue.shared_from_this();
  mark.sequence = queue.submitted;
}

}  // namespace

void AccessLog::reset(ByteRange whole, Mark allocated) noexcept {
  whole_ = whole;
  whole_write_ = std::move(allocated);
  whole_read_ = {};
  writes_.clear();
  reads_.clear();
  forget_at_ = 0;
}

void AccessLog::find_conflicts(ByteRange range, bool writes, const Queue& queue, std::vector<Mark>& conflicts) {
  if (range.empty()) return;
  const auto consider = [&](const Mark& mark) {
    if (is_settled(mark)) return false;
    if (mark.queue.get() != &queue) conflicts.push_back(mark);
    return true;
  };
  const auto consider_range = [&](ByteRange /*range*/, const Mark& mark) { return consider(mark); };
  if (whole_write_.queue.get() != &queue) consider(whole_write_);
  writes_.filter(range, consider_range);
  if (!writes) return;
  if (whole_read_.queue.get() != &queue) consider(whole_read_);
  reads_.filter(range, consider_range);
}

void AccessLog::add_slowly(ByteRange range, bool writes, Queue& queue) {
  if (range.empty()) return;
  const bool whole = range == whole_;
  if (writes) {
    // Whatever would have to follow an access inside this range now follows this one.
    const auto sticks_out = [range](ByteRange old, const Mark& /*mark*/) { return !range.contains(old); };
    writes_.filter(range, sticks_out);
    reads_.filter(range, sticks_out);
    if (whole) {
      if (whole_read_.queue.get() != &queue) whole_read_ = {};
      return move_to_end(whole_write_, queue);
    }
  } else if (whole && (whole_read_.queue.get() == &queue || is_settled(whole_read_))) {
    return move_to_end(whole_read_, queue);
  }
  (writes ? writes_ : reads_).insert(range, queue);
  if (writes_.size() + reads_.size() >= forget_at_) forget_settled();
}

void AccessLog::forget_settled() {
  const auto unsettled = [](ByteRange /*range*/, const Mark& mark) { return !is_settled(mark); };
  writes_.filter(everything, unsettled);
  reads_.filter(everything, unsettled);
  forget_at_ = 2 * (writes_.size() + reads_.size()) + 16;
}

void AccessLog::list_unfinished(std::vector<Mark>& marks) {
  const auto take = [&marks](ByteRange /*range*/, Mark& mark) {
    if (!is_history(mark)) marks.push_back(mark);
    return true;
  };
  take(whole_, whole_write_);
  take(whole_, whole_read_);
  writes_.filter(everything, take);
  reads_.filter(everything, take);
}

}  // namespace runnel::core
