// PETSc's CG with Jacobi, on any number of ranks.
#include <petscksp.h>

#include <thread>

#include "../table.hpp"
#include "protocol.hpp"

namespace runnel::benchmarks {
namespace {

void check(PetscErrorCode error) { require(error == 0, "a call of PETSc failed"); }

/// The other ranks sleep until the first has a request, since spinning would slow the side that is being timed.
bool share_request(bool is_first, Request& request) {
  if (is_first && !read_request(request)) request.iterations = 0;
  MPI_Request pending = MPI_REQUEST_NULL;
  MPI_Ibcast(&request, sizeof request, MPI_BYTE, 0, PETSC_COMM_WORLD, &pending);
  for (int arrived = 0; MPI_Request_get_status(pending, &arrived, MPI_STATUS_IGNORE) == MPI_SUCCESS && arrived == 0;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  MPI_Wait(&pending, MPI_STATUS_IGNORE);
  MPI_Barrier(PETSC_COMM_WORLD);
  return request.iterations != 0;
}

Mat make_matrix(const System& system, int first, int count) {
  std::vector<int> offsets(system.offsets.begin() + first, system.offsets.begin() + first + count + 1);
  const int start = offsets.front();
  for (int& offset : offsets) offset -= start;
  Mat a = nullptr;
  check(MatCreate(PETSC_COMM_WORLD, &a));
  check(MatSetSizes(a, count, count, system.rows(), system.rows()));
  check(MatSetType(a, MATAIJ));
  check(MatSeqAIJSetPreallocationCSR(a, offsets.data(), &system.columns[start], &system.values[start]));
  check(MatMPIAIJSetPreallocationCSR(a, offsets.data(), &system.columns[start], &system.values[start]));
  return a;
}

void serve(System& system) {
  check(PetscInitializeNoArguments());
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
  MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
  const int first = system.rows() / ranks * rank;
  const int count = rank + 1 == ranks ? system.rows() - first : system.rows() / ranks;
  Mat a = nullptr;
  Vec b = nullptr;
  Vec x = nullptr;
  KSP cg = nullptr;
  const double setup = seconds_of([&] {
    a = make_matrix(system, first, count);
    check(MatCreateVecs(a, &x, &b));
    check(VecPlaceArray(b, &system.b[first]));
    check(KSPCreate(PETSC_COMM_WORLD, &cg));
    check(KSPSetOperators(cg, a, a));
    check(KSPSetType(cg, KSPCG));
    check(KSPSetNormType(cg, KSP_NORM_UNPRECONDITIONED));
    PC jacobi = nullptr;
    check(KSPGetPC(cg, &jacobi));
    check(PCSetType(jacobi, PCJACOBI));
    check(KSPSetUp(cg));
  });
  system.values = std::vector<double>();
  system.columns = std::vector<int>();
  if (rank == 0) print_ready(setup);

  for (Request request; share_request(rank == 0, request);) {
    check(KSPSetTolerances(cg, request.rtol, 0, 1e300, request.iterations));
    Outcome outcome;
    int solves = 0;
    for (; outcome.seconds < 0.03; ++solves) {
      outcome.seconds += seconds_of([&] { check(KSPSolve(cg, b, x)); });
      MPI_Bcast(&outcome.seconds, 1, MPI_DOUBLE, 0, PETSC_COMM_WORLD);
    }
    outcome.seconds /= solves;
    check(KSPGetIterationNumber(cg, &outcome.iterations));
    check(VecDot(b, x, &outcome.energy));
    if (rank == 0) print_outcome(outcome);
  }
  check(VecResetArray(b));
  check(KSPDestroy(&cg));
  check(VecDestroy(&x));
  check(VecDestroy(&b));
  check(MatDestroy(&a));
  check(PetscFinalize());
}

}  // namespace
}  // namespace runnel::benchmarks

int main(int argc, char** argv) { return runnel::benchmarks::run_peer(argc, argv, runnel::benchmarks::serve); }
