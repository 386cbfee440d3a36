// Order: what happens before what.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "backend_api/observer.hpp"

namespace runnel::sim {

using backend::Position;

/// The latest entry of each other queue that something follows, sorted by queue. Clocks are shared and never change.
using Clock = std::shared_ptr<const std::vector<Position>>;

/// The place of an access in the order. The host is queue 0, and its sequence is its epoch.
struct Moment {
  Position position;
  std::uint64_t epoch = 0;  // of the host, when the work was submitted
  Clock clock;
};

/// The host's time is cut into epochs by each submission and each thing that it learns. What the host knew is kept
/// once, by epoch, and not in every clock; so clocks hold only what has not been synchronized.
class Order {
 public:
  Moment host_now() const { return {{0, epoch_}, epoch_, nullptr}; }

  /// Both begin a new epoch.
  Moment submit(Position position);
  Moment release(std::span<const Position> after);

  void finish();
  void order(Position from, Position awaited);

  /// What a task learns is taken to have been known to everyone always. That can hide a race, but not invent one.
  void learn(Position position, bool in_task);

  bool is_learned(Position position) const;
  bool is_common_knowledge(Position position) const { return learned_epoch(position) == 0; }
  bool all_is_learned() const noexcept { return unlearned_.empty(); }

  bool precedes(const Moment& first, const Moment& second) const;

  /// Whether it precedes all work that is pending or to come.
  bool is_past(const Moment& moment) const;

 private:
  struct Lesson {
    std::uint64_t sequence;
    std::uint64_t epoch;
  };

  struct QueueOrder {
    std::map<std::uint64_t, Clock> inherited;  // from that entry on
    std::deque<Lesson> lessons;
    std::uint64_t last_work = 0;
    std::uint64_t closed_sequence = 0;  // the last result of `closure`, which all of a fork's streams then share
    Clock closed;
  };

  Clock inherited(Position position) const;
  Clock closure(Position position);
  Clock merge(const Clock& a, const Clock& b) const;
  std::optional<std::uint64_t> learned_epoch(Position position) const;

  std::unordered_map<std::uint64_t, QueueOrder> queues_;
  std::unordered_set<std::uint64_t> unlearned_;  // queues with work that the host does not know to be done
  std::uint64_t epoch_ = 1;
  std::uint64_t quiet_epoch_ = 0;   // no pending work is older
  std::uint64_t common_epoch_ = 0;  // what was learned until then is known to everyone
  std::int64_t pending_ = 0;
};

}  // namespace runnel::sim
