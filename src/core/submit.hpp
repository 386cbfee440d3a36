// Puts entries on a queue and sets them going. These take the lock held, and release it while they issue to a device.
#pragma once

#include <runnel/detail/arguments.hpp>
#include <span>

#include "core/lock.hpp"
#include "core/queue.hpp"

namespace runnel::core {

/// Queues the work behind whatever its declared accesses conflict with, and returns its place.
Sequence enqueue(Lock& lock, Queue& queue, Work&& work, std::span<const detail::Use> uses);

/// The end of the queue, exactly: on a device it covers work that others put on the native queue, and nothing later.
Mark record(Lock& lock, Queue& queue);

/// As `record`, but it never calls the vendor, and on a device it may come to cover later device work.
Mark loose_end_of(Queue& queue);

/// Makes later entries follow the mark.
void wait_for(Lock& lock, Queue& queue, const Mark& mark);

}  // namespace runnel::core
