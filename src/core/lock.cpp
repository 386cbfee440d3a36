#include "core/lock.hpp"

#include <runnel/error.hpp>

#include "backend_api/host.hpp"

namespace runnel::core {

void throw_forked() {
  throw Unavailable("Runnel cannot be used in the child of a fork(); call exec, or fork before the first use");
}

// The lock is held for tens of nanoseconds, and sleeping on it costs tens of microseconds.
void Lock::lock_contended() noexcept {
  for (int pauses = 1; pauses <= 128; pauses *= 2) {
    for (int pause = 0; pause < pauses; ++pause) backend::relax_cpu();
    if (lock_.try_lock()) return;
  }
  lock_.lock();
}

}  // namespace runnel::core
