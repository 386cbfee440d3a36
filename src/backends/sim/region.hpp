// Region: one allocation, on pages of its own between guard pages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <runnel/enums.hpp>
#include <vector>

#include "backends/sim/actor.hpp"
#include "backends/sim/byte_set.hpp"

namespace runnel::sim {

/// A NaN as a floating-point number, and -1 as an integer.
inline constexpr unsigned char poison = 0xff;

enum class Protection { closed, readable, writable };

std::int64_t page_size() noexcept;

/// What one actor did to one region.
struct Record {
  SharedActor actor;
  ByteSet reads;
  ByteSet writes;

  Extent hull() const {
    return reads.empty() ? writes.hull() : writes.empty() ? reads.hull() : reads.hull().joined(writes.hull());
  }
};

/// What one queue's actors did to one region, oldest first.
struct History {
  Extent hull;  // of all that they have touched
  std::deque<Record> records;
};

/// Offsets count from the buffer's first byte. Its block ends within 64 bytes of the first guard page after it.
class Region {
 public:
  /// Closed and poisoned; null if there is no memory for it.
  static std::shared_ptr<Region> map(std::size_t bytes, Space space, int device);

  Region(std::byte* mapping, std::size_t mapped_bytes, std::size_t bytes, Space kind, int owner) noexcept;
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region();

  std::byte* mapping() const noexcept { return mapping_; }
  bool holds(const void* address) const noexcept;
  std::int64_t offset_of(const void* address) const noexcept;

  /// The whole pages that hold any of the extent, or only bytes of it and bytes outside the buffer.
  Extent pages_touching(Extent extent) const noexcept;
  Extent pages_within(Extent extent) const noexcept;

  Extent bounds() const noexcept { return {0, size}; }
  Extent all_pages() const noexcept;

  /// False if the kernel allows the process no more mappings.
  bool protect(Extent pages, Protection protection) const noexcept;

  /// Gives the memory back, and keeps the addresses.
  void discard() const noexcept;

  const Space space;
  const int device;
  std::byte* data;
  std::int64_t size;
  std::int64_t number_bytes = 1;
  std::uint64_t serial = 0;
  Where where;
  SharedActor release;                         // null while it is live
  int awaited_tasks = 0;                       // that the release follows, and that may yet wait for more work
  std::vector<Record> doubtful;                // accesses that are judged against the release once there are none
  std::map<std::uint64_t, History> histories;  // by queue
  std::size_t prune_at = 8;

 private:
  std::byte* mapping_;
  std::size_t mapped_bytes_;
};

using SharedRegion = std::shared_ptr<Region>;

struct BySerial {
  bool operator()(const SharedRegion& a, const SharedRegion& b) const noexcept { return a->serial < b->serial; }
};

}  // namespace runnel::sim
