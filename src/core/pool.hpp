// Pool: one executor's cache of memory blocks. Guarded by the runtime's lock, which it releases to call the device.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <runnel/buffer.hpp>
#include <string>
#include <vector>

#include "core/access_log.hpp"
#include "core/lock.hpp"

namespace runnel::core {

struct Block;

/// Orders cached blocks so that a request finds those of its size, and among them its own queue's, together.
struct CacheKey {
  Space space;
  std::size_t bytes;
  std::uint64_t queue_id;  // the one queue whose work may still use the block; 0 for none or several
  std::uint64_t serial;    // oldest first
  auto operator<=>(const CacheKey&) const = default;
};

using Cache = std::map<CacheKey, Block*>;

/// One allocation from the device.
struct Block {
  enum class Use { cached, buffer, raw };

  ExecutorState* executor = nullptr;
  std::byte* base = nullptr;
  std::size_t bytes = 0;
  Space space = Space::device;

  Use use = Use::cached;
  std::byte* data = nullptr;  // what its user has
  std::size_t live_bytes = 0;
  Where where;
  AccessLog accesses;

  std::vector<Mark> pending;  // while cached: the work that may still use it
  Cache::node_type node;      // while in use: kept so that a release allocates nothing

  // While its release waits for the heap to recover.
  bool is_dropped = false;
  std::shared_ptr<Queue> dropped_on;
  Block* next_dropped = nullptr;
};

struct Request {
  std::size_t bytes = 0;  // not 0
  detail::Element element;
  Space space = Space::device;
  std::uint64_t queue_id = 0;  // the queue in whose order it will be used; 0 to use it at once
  Block::Use use = Block::Use::buffer;
  Where where;
};

class Pool {
 public:
  explicit Pool(ExecutorState& executor) noexcept : executor_(executor) {}

  /// Never adds a wait: a cached block is taken only if all that may still use it is complete, or on the request's
  /// queue.
  Block& acquire(Lock& lock, const Request& request);

  /// Caches a block until its `pending` marks and its declared accesses are complete. `queue` is that of its stream.
  void release(Block& block, const Queue* queue);

  /// Releases a block behind what its queue holds, or with null what all queues hold. If the heap is exhausted, the
  /// next trim or shrink does.
  void drop(Block& block, Queue* queue) noexcept;

  /// Frees cached blocks that nothing uses, oldest first, until the cache holds at most `keep` bytes.
  void trim(Lock& lock, std::size_t keep);

  /// Trims the cache to its allowance.
  void shrink(Lock& lock) {
    if (cached_bytes_ > allowance() || dropped_ != nullptr) trim(lock, allowance());
  }

  const MemoryStats& stats() const noexcept { return stats_; }
  void describe_live_blocks(std::vector<std::string>& lines) const;

 private:
  void retry_dropped() noexcept;
  std::size_t allowance() const noexcept;
  Block* take_cached(const Request& request, std::size_t bytes);
  Block* take(Cache::iterator place);
  void poll_devices(Lock& lock, Cache::iterator first, std::size_t count);
  Block* allocate_block(Lock& lock, std::size_t bytes, Space space);

  ExecutorState& executor_;
  Cache cache_;
  Block* dropped_ = nullptr;  // the first of a chain
  MemoryStats stats_;
  std::size_t cached_bytes_ = 0;
  std::size_t rounded_live_bytes_ = 0;
  std::size_t rounded_peak_bytes_ = 0;
  std::size_t shrink_at_ = 0;
  std::uint64_t serial_ = 0;
};

/// The block, of any executor, that holds this address; null if there is none.
std::shared_ptr<Block> find_block(const void* address);

}  // namespace runnel::core
