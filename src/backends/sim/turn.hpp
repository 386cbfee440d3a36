// Turn: keeps work from running at the same time, since a page that is open for one thread is open for all.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace runnel::sim {

/// A kernel has the turn until it ends. A task may block, so it has the turn only for its first few milliseconds.
class Turn {
 public:
  using Ticket = std::uint64_t;

  Ticket take(bool may_block) {
    std::unique_lock lock(mutex_);
    while (holder_ != 0 && Time::now() < expiry_) {
      expiry_ == Time::time_point::max() ? released_.wait(lock)
                                         : void(released_.wait_until(lock, Time::time_point(expiry_)));
    }
    expiry_ = may_block ? Time::now() + std::chrono::milliseconds(10) : Time::time_point::max();
    return holder_ = ++tickets_;
  }

  void give_back(Ticket ticket) {
    const std::lock_guard guard(mutex_);
    if (holder_ != ticket) return;
    holder_ = 0;
    released_.notify_all();
  }

 private:
  using Time = std::chrono::steady_clock;

  std::mutex mutex_;
  std::condition_variable released_;
  Ticket tickets_ = 0;
  Ticket holder_ = 0;
  Time::time_point expiry_;
};

}  // namespace runnel::sim
