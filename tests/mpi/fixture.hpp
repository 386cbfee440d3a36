// What the tests on several ranks share.
#pragma once

#include <runnel/mpi.hpp>

#include "support/executors.hpp"
#include "support/gate.hpp"

namespace runnel::test {

class OnRanks : public OnExecutor {
 public:
  mpi::Communicator world{MPI_COMM_WORLD};
  const int rank = world.rank();
  const int size = world.size();
  const int next = (rank + 1) % size;
  const int previous = (rank + size - 1) % size;
  Stream other{executor, {.name = "other"}};
};

}  // namespace runnel::test
