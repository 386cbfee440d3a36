// Turns accesses to closed pages into calls.
#pragma once

namespace runnel::sim {

struct Fault {
  void* address;
  bool writes;
  const void* instruction;
  bool can_step;
};

enum class Remedy {
  not_ours,  // pass the signal on
  resume,
  step,  // run the one instruction, then call `stepped`
};

struct FaultHandlers {
  Remedy (*faulted)(const Fault&);
  void (*stepped)();
};

/// Installs the signal handlers. Faults that are not the simulator's go to the handlers that were there before.
void handle_faults(FaultHandlers handlers);

}  // namespace runnel::sim
