// Puts entries on a queue and sets them going. These take the lock held, and release it while they issue to a device.
#pragma once

#include <runnel/detail/arguments.hpp>
#include <span>

#include "core/lock.hpp"
#include "core/queue.hpp"
#include "core/stream_state.hpp"

namespace runnel::core {

/// Sets new entries going. A device gets them from the caller, unless something is held ahead of them.
void flush(Lock& lock, Queue& queue);

/// Takes the lock itself. Waits for room and queues the work; if `blocking`, or at a barrier, it then waits for that
/// work.
void submit(const detail::StreamState& stream, Work&& work, std::span<const detail::Use> uses, bool blocking);

/// Queues the work behind whatever its declared accesses conflict with, and returns its place.
Sequence enqueue(Lock& lock, Queue& queue, Work&& work, std::span<const detail::Use> uses);

/// The end of the queue, exactly: on a device it covers work that others put on the native queue, and nothing later.
Mark record(Lock& lock, Queue& queue);

/// As `record`, but it never calls the vendor, and on a device it may come to cover later device work.
Mark loose_end_of(Queue& queue);

/// Makes later entries follow the mark.
void wait_for(Lock& lock, Queue& queue, const Mark& mark);

}  // namespace runnel::core
