// Watch: finds out which bytes each actor touches, by keeping pages closed.
//
// A fault gives one address. The page is then opened either for that one instruction, which gives every address at some
// microseconds each, or until the actor ends; a kernel's writes then still show in a comparison with a copy of the
// page. Only bytes that were certainly touched are noted, so sharing a page is never evidence.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "backends/sim/faults.hpp"
#include "backends/sim/region.hpp"

namespace runnel::sim {

/// What one actor has done to one region.
struct Evidence {
  ByteSet reads;
  ByteSet writes;
  ByteSet declared_reads;
  ByteSet declared_writes;
  const void* first_read = nullptr;  // instructions
  const void* first_write = nullptr;
};

using Findings = std::map<SharedRegion, Evidence, BySerial>;

/// The instructions that one line's work may still be stepped through. A buffer's first and last page have their own
/// allowance, since halos and overruns lie there.
struct StepCredit {
  std::int64_t edges = 8000;
  std::int64_t interior = 3000;
};

/// An actor that is running.
struct Activity {
  struct Page {
    int steps = 0;
    bool contested = false;
    bool opened = false;
    std::unique_ptr<std::byte[]> copy;
  };

  struct Hold {
    SharedRegion region;
    Extent pages;
    Protection protection;
  };

  SharedActor actor;
  const Label* key = nullptr;  // by which the threads that run it find it
  StepCredit* credit = nullptr;
  bool is_lone_kernel = false;
  bool steps_edges = false;
  bool steps_interior = false;
  std::int64_t contested_steps = 0;
  Findings findings;
  std::map<SharedRegion, std::map<std::int64_t, Page>, BySerial> pages;
  std::size_t copies = 0;
  std::vector<Hold> holds;  // declared ranges, which stay open
};

class Watch {
 public:
  explicit Watch(const Order& order) : order_(order) {}

  void add(const SharedRegion& region);
  void remove(const Region& region);

  /// The region that holds the address or its guard pages; null if none does.
  SharedRegion find(const void* address) const;

  void begin(SharedActor actor, const Label* key, std::span<const backend::DeclaredAccess> accesses);
  Findings end(const Actor& actor);

  /// Ends the host's epoch. The next one begins at its next fault.
  std::pair<SharedActor, Findings> end_host();

  /// While nothing can race with the host, it has pinned and managed memory to itself, and system calls work on that.
  void trust_host(bool trusted);

  /// Sets the region's pages as they should be when nobody has faulted on them.
  void reset(const SharedRegion& region);

  /// `key` is that of the faulting thread's activity.
  Remedy fault(const Fault& fault, const Label* key);
  void stepped();

 private:
  void prepare(Activity& activity, SharedActor actor);
  void declare(Activity& activity, const backend::DeclaredAccess& access) const;
  bool should_step(Activity& activity, const SharedRegion& region, Extent page, Activity::Page& state) const;
  bool is_contested(const Actor& actor, const Region& region, Extent page) const;
  Protection held(const SharedRegion& region, Extent page) const;
  void open(const SharedRegion& region, Extent page, Protection protection);
  void close_all();
  Findings conclude(Activity& activity);
  void compare_copies(Activity& activity);

  const Order& order_;
  std::map<const void*, SharedRegion> regions_;
  std::set<SharedRegion, BySerial> host_visible_;
  std::set<SharedRegion, BySerial> opened_;
  std::size_t opened_pages_ = 0;
  std::uint64_t serial_ = 0;
  bool host_trusted_ = true;
  std::map<std::pair<const char*, std::uint32_t>, StepCredit> credits_;
  std::list<Activity> running_;
  Activity host_;
};

}  // namespace runnel::sim
