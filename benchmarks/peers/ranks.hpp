// The protocol, for a peer that runs on several ranks.
#pragma once

#include <mpi.h>

#include <thread>

#include "../table.hpp"
#include "protocol.hpp"

namespace runnel::benchmarks {

/// The other ranks sleep until the first has a request, since spinning would slow the side that is being timed.
inline bool share_request(bool is_first, Request& request) {
  if (is_first && !read_request(request)) request.iterations = 0;
  MPI_Request pending = MPI_REQUEST_NULL;
  MPI_Ibcast(&request, sizeof request, MPI_BYTE, 0, MPI_COMM_WORLD, &pending);
  for (int arrived = 0; MPI_Request_get_status(pending, &arrived, MPI_STATUS_IGNORE) == MPI_SUCCESS && arrived == 0;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  MPI_Wait(&pending, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  return request.iterations != 0;
}

/// The time of one call, of as many as take the first rank 30 ms.
template <class Function>
double seconds_on_all_ranks(const Function& function) {
  double seconds = 0;
  int calls = 0;
  for (; seconds < 0.03; ++calls) {
    seconds += seconds_of(function);
    MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  }
  return seconds / calls;
}

/// This rank's rows of the system, with their offsets counted from its first entry.
struct OwnRows {
  explicit OwnRows(const System& system) {
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    first = system.rows() / ranks * rank;
    count = rank + 1 == ranks ? system.rows() - first : system.rows() / ranks;
    first_entry = system.offsets[first];
    for (int row = first; row <= first + count; ++row) offsets.push_back(system.offsets[row] - first_entry);
  }

  int rank = 0;
  int first = 0;
  int count = 0;
  int first_entry = 0;
  std::vector<int> offsets;
};

}  // namespace runnel::benchmarks
