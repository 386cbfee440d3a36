#include "backends/sim/order.hpp"

#include <algorithm>
#include <bit>
#include <iterator>
#include <tuple>

namespace runnel::sim {
namespace {

bool covers(const Clock& clock, Position position) {
  if (!clock) return false;
  const auto found = std::ranges::lower_bound(*clock, position);
  return found != clock->end() && found->queue == position.queue;
}

}  // namespace

Moment Order::submit(Position position) {
  if (pending_++ == 0) quiet_epoch_ = epoch_;
  queues_[position.queue].last_work = position.sequence;
  unlearned_.insert(position.queue);
  return {position, epoch_++, inherited(position)};
}

Moment Order::release(std::span<const Position> after) {
  Clock clock;
  for (const Position position : after) clock = merge(clock, closure(position));
  return {{~std::uint64_t{0}, 0}, epoch_++, clock};
}

void Order::finish() { --pending_; }

Clock Order::inherited(Position position) const {
  const auto queue = queues_.find(position.queue);
  if (queue == queues_.end()) return nullptr;
  const auto after = queue->second.inherited.upper_bound(position.sequence);
  return after == queue->second.inherited.begin() ? nullptr : std::prev(after)->second;
}

Clock Order::closure(Position position) {
  QueueOrder& queue = queues_[position.queue];
  if (!queue.closed || queue.closed_sequence != position.sequence) {
    queue.closed = merge(inherited(position), std::make_shared<const std::vector<Position>>(1, position));
    queue.closed_sequence = position.sequence;
  }
  return queue.closed;
}

Clock Order::merge(const Clock& a, const Clock& b) const {
  if (!a || !b) return a ? a : b;
  const auto& [small, large] = a->size() < b->size() ? std::tie(a, b) : std::tie(b, a);
  if (std::ranges::all_of(*small, [&, &big = large](Position p) { return covers(big, p) || is_learned(p); }))
    return large;

  std::vector<Position> both;
  both.reserve(a->size() + b->size());
  std::ranges::merge(*a, *b, std::back_inserter(both));
  // Of one queue's two, the later stays. Learned ones are looked for only as the size doubles, since that is slow.
  const bool prune = std::has_single_bit(large->size());
  std::size_t kept = 0;
  for (std::size_t k = 0; k < both.size(); ++k) {
    const bool superseded = k + 1 < both.size() && both[k + 1].queue == both[k].queue;
    if (!superseded && !(prune && is_learned(both[k]))) both[kept++] = both[k];
  }
  both.resize(kept);
  return std::make_shared<const std::vector<Position>>(std::move(both));
}

void Order::order(Position from, Position awaited) {
  if (from.queue == awaited.queue || is_learned(awaited)) return;
  const Clock clock = merge(inherited(from), closure(awaited));
  QueueOrder& queue = queues_[from.queue];
  // A long run of waits with no work between them, as in a join, would keep a large clock for each. They share the
  // last.
  const bool in_run =
      clock->size() > 64 && !queue.inherited.empty() && queue.inherited.rbegin()->first > queue.last_work;
  (in_run ? queue.inherited.rbegin()->second : queue.inherited[from.sequence]) = clock;
  queue.closed = nullptr;
}

void Order::learn(Position position, bool in_task) {
  ++epoch_;
  if (pending_ == 0) quiet_epoch_ = epoch_;
  if (in_task) common_epoch_ = epoch_;  // clocks no longer hold what the host has learned, so all of that counts
  const Clock known = closure(position);
  for (const Position each : *known) {
    QueueOrder& queue = queues_[each.queue];
    std::deque<Lesson>& lessons = queue.lessons;
    if (lessons.empty() || lessons.back().sequence < each.sequence) {
      lessons.push_back({each.sequence, epoch_});
      while (lessons.size() > 1 && lessons[1].epoch <= quiet_epoch_) lessons.pop_front();
    }
    queue.inherited.erase(queue.inherited.begin(), queue.inherited.upper_bound(each.sequence));
    queue.closed = nullptr;
    if (each.sequence >= queue.last_work) unlearned_.erase(each.queue);
  }
}

std::optional<std::uint64_t> Order::learned_epoch(Position position) const {
  if (position.sequence == 0) return 0;
  const auto queue = queues_.find(position.queue);
  if (queue == queues_.end()) return std::nullopt;
  const auto lesson = std::ranges::lower_bound(queue->second.lessons, position.sequence, {}, &Lesson::sequence);
  if (lesson == queue->second.lessons.end()) return std::nullopt;
  return lesson->epoch <= common_epoch_ ? 0 : lesson->epoch;
}

bool Order::is_learned(Position position) const { return learned_epoch(position).has_value(); }

bool Order::precedes(const Moment& first, const Moment& second) const {
  if (first.position.queue == 0) return first.epoch <= second.epoch;
  if (first.position.queue == second.position.queue) return first.position.sequence <= second.position.sequence;
  if (covers(second.clock, first.position)) return true;
  const auto epoch = learned_epoch(first.position);
  return epoch && *epoch <= second.epoch;
}

bool Order::is_past(const Moment& moment) const { return precedes(moment, {{0, quiet_epoch_}, quiet_epoch_, nullptr}); }

}  // namespace runnel::sim
