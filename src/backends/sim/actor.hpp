// Actor: whoever touches memory.
#pragma once

#include <cstdint>
#include <memory>
#include <runnel/label.hpp>
#include <string>

#include "backends/sim/order.hpp"

namespace runnel::sim {

inline constexpr int on_host = -1;

struct Actor {
  enum class Kind {
    host,      // the program's own threads, during one epoch
    task,      // host code in a stream: a task, or a kernel of a host executor
    kernel,    // on a simulated device
    library,   // a native call on a simulated device, which may use threads of its own
    transfer,  // a copy or fill of the runtime's, whose declared accesses are exact
    release,
  };

  Kind kind = Kind::host;
  Moment moment;
  int device = on_host;
  Label label = "";
  std::string stream = {};            // its name; empty if it has none
  std::uint64_t stream_id = 0;        // 0 if there is no stream
  const void* instruction = nullptr;  // the host's first one that touched the memory

  /// Whether it was submitted, or took place, before the other. That is no order; it is the same on every run.
  bool came_before(const Actor& other) const {
    return moment.epoch != other.moment.epoch ? moment.epoch < other.moment.epoch : moment.position.queue == 0;
  }
};

using SharedActor = std::shared_ptr<const Actor>;

}  // namespace runnel::sim
