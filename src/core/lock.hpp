// The one lock over queues, declared accesses and pools. It is never held while users' code runs or a vendor is called;
// only a closure's noexcept move constructor runs under it.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

namespace runnel::core {

/// The one T of the process. It is never destroyed, so that handles in statics and detached threads can outlive main.
template <class T>
T& immortal() {
  static T& instance = *new T;
  return instance;
}

/// Set in the child of a fork(), where the runtime's threads are gone and its lock may be held for ever.
inline std::atomic<bool> in_forked_child{false};

[[noreturn]] void throw_forked();

inline void require_not_forked() {
  if (in_forked_child.load(std::memory_order_relaxed)) throw_forked();
}

/// Holds the runtime's lock. A function that takes a Lock& may release it for a while.
class Lock {
 public:
  /// Throws Unavailable in the child of a fork().
  Lock() : lock_(the_mutex, std::defer_lock) {
    require_not_forked();
    lock();
  }

  void lock() noexcept {
    if (!lock_.try_lock()) lock_contended();
  }
  void unlock() noexcept { lock_.unlock(); }

  void wait(std::condition_variable& signal) { signal.wait(lock_); }

  /// False on time-out.
  bool wait_for(std::condition_variable& signal, std::chrono::nanoseconds time) {
    return signal.wait_for(lock_, time) == std::cv_status::no_timeout;
  }

 private:
  void lock_contended() noexcept;

  alignas(128) static inline std::mutex the_mutex;
  std::unique_lock<std::mutex> lock_;
};

/// Releases the lock for a scope.
class Unlocked {
 public:
  explicit Unlocked(Lock& lock) noexcept : lock_(lock) { lock_.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { lock_.lock(); }

 private:
  Lock& lock_;
};

}  // namespace runnel::core
