// Compares what an actor has done with the rules, and with what others have done.
#pragma once

#include "backends/sim/reporter.hpp"
#include "backends/sim/watch.hpp"

namespace runnel::sim {

class Judge {
 public:
  Judge(const Order& order, Reporter& reporter) noexcept : order_(order), reporter_(reporter) {}

  /// Reports what the actor did wrong, and keeps its accesses for as long as later ones could race with them.
  void judge(const SharedActor& actor, Findings findings) const;

  /// The region's `release` has just been set.
  void judge_release(Region& region) const;

  /// One of the region's `awaited_tasks` has ended.
  void note_awaited_task_done(Region& region) const;

 private:
  void check_bounds(const Region& region, const Record& record) const;
  void check_reach(const Region& region, const Record& record) const;
  void check_release(Region& region, const Record& record) const;
  void check_races(const Region& region, const Record& record) const;
  void check_pair(const Region& region, const Record& a, const Record& b) const;
  void keep(Region& region, Record record) const;

  const Order& order_;
  Reporter& reporter_;
};

}  // namespace runnel::sim
