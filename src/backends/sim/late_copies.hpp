// Copies into ordinary host memory arrive as late as the contract allows. That memory cannot be watched, so a missing
// synchronize must read stale data and not pass by luck.
#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <vector>

#include "backends/sim/actor.hpp"

namespace runnel::sim {

class LateCopies {
 public:
  /// Saves the target's bytes, before the copy runs.
  void before(const SharedActor& actor, const backend::DeclaredAccess& target) {
    auto* to = static_cast<std::byte*>(const_cast<void*>(target.begin));
    copies_.push_back({actor, to, {to, to + target.bytes}});
  }

  /// Takes back what the copy has written, and keeps it.
  void after(const Actor& actor) {
    for (Copy& copy : copies_) {
      if (copy.actor.get() != &actor) continue;
      std::swap_ranges(copy.bytes.begin(), copy.bytes.end(), copy.to);
      copy.made = true;
    }
  }

  /// Delivers the copies that precede `moment`, in the order in which they ran.
  void deliver(const Order& order, const Moment& moment) {
    copies_.remove_if([&](const Copy& copy) {
      const bool due = copy.made && order.precedes(copy.actor->moment, moment);
      if (due) std::ranges::copy(copy.bytes, copy.to);
      return due;
    });
  }

 private:
  struct Copy {
    SharedActor actor;
    std::byte* to;
    std::vector<std::byte> bytes;
    bool made = false;
  };

  std::list<Copy> copies_;
};

}  // namespace runnel::sim
