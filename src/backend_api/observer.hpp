// Observer: hears all order that the contract promises, and all work, on every executor. `sim` is one.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <runnel/detail/work.hpp>
#include <span>
#include <string>

#include "backend_api/device.hpp"

namespace runnel::backend {

/// A queue's entries up to one. Queue ids start at 1, and are never reused.
struct Position {
  std::uint64_t queue = 0;
  std::uint64_t sequence = 0;
  auto operator<=>(const Position&) const = default;
};

struct DeclaredAccess {
  const void* begin;
  std::size_t bytes;
  bool writes;
  bool outside;       // the memory is the caller's own, and lives until the caller knows that the work is done
  bool span = false;  // and it is ordinary host memory, which was passed to a copy
};

struct ObservedStream {
  Position end;
  const std::string& name;  // may be empty
  const Device& device;
};

struct ObservedAllocation {
  const void* data;
  std::size_t bytes;
  std::size_t number_bytes;  // the size of an element if it is a number, else 1
  Where where;
};

/// Unless said otherwise, core calls these with its lock held.
class Observer {
 public:
  /// The work is the stream's last entry.
  virtual void submitted(const ObservedStream& stream, const detail::Work& work,
                         std::span<const DeclaredAccess> accesses) = 0;

  /// Entries from `from` on follow `awaited`.
  virtual void ordered(Position from, Position awaited) = 0;

  /// A blocking call or a query has told its caller that the entries are complete.
  virtual void learned(Position position, bool in_task) = 0;

  /// Until it is so, core keeps the accesses of complete entries, and queues waits for them.
  virtual bool is_learned(Position position) = 0;

  /// These two are called without the lock, on the thread that runs the work. Skipped work is only finished.
  virtual void started(Position position, const detail::Work& work) = 0;
  virtual void finished(Position position) = 0;

  /// For a replay, these take the place of `started`, once for each node.
  virtual void node_started(Position position, const detail::Work& work, std::span<const DeclaredAccess> accesses) = 0;
  virtual void node_finished(Position position) = 0;

  virtual void allocated(const ObservedAllocation& allocation) = 0;

  /// The release follows `after`. `stream` is null for raw memory.
  virtual void released(const void* data, const ObservedStream* stream, std::span<const Position> after) = 0;

  /// Without the lock. Runs a copy that core makes on the calling thread, between memory that no work uses.
  virtual void copy_unseen(const void* from, void* to, std::size_t bytes) = 0;

  /// At exit, once all work is done. Returns the status to end the process with, if that must change.
  virtual std::optional<int> verdict() = 0;

 protected:
  ~Observer() = default;
};

/// Null until `sim` is opened.
inline std::atomic<Observer*> current_observer{nullptr};

inline Observer* observer() noexcept { return current_observer.load(std::memory_order_acquire); }

}  // namespace runnel::backend
