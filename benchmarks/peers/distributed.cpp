// Runnel's own CG on several ranks, run as a peer is.
#include <runnel/mpi.hpp>

#include "ranks.hpp"

namespace runnel::benchmarks {

namespace {

void solve_requests(const System& system) {
  const OwnRows own(system);
  const auto entries_of = [&own](const auto& all) {
    return std::vector(all.begin() + own.first_entry, all.begin() + own.first_entry + own.offsets.back());
  };
  const linalg::HostCsr<double> rows(own.count, system.rows(), {own.offsets.begin(), own.offsets.end()},
                                     entries_of(system.columns), entries_of(system.values));
  const Stream stream(Executor::open("omp"));
  const mpi::Communicator world(MPI_COMM_WORLD);
  std::optional<mpi::DistributedCsr<double>> a;
  std::optional<linalg::Jacobi<double>> jacobi;
  const double setup = seconds_of([&] {
    a.emplace(stream, world, rows);
    jacobi.emplace(stream, rows, own.first);
  });
  const Buffer<double> b = to_device(stream, std::span(system.b).subspan(own.first, own.count));
  const Buffer<double> x(stream, own.count);
  const Buffer<double> energy(stream, 1);
  if (own.rank == 0) print_ready(setup);

  for (Request request; share_request(own.rank == 0, request);) {
    linalg::SolveResult result;
    const double seconds = seconds_on_all_ranks([&] {
      fill(stream, x, 0.0);
      result =
          linalg::solve(stream, a.value(), jacobi.value(), b, x,
                        {.method = linalg::Method::cg, .rtol = request.rtol, .max_iterations = request.iterations});
    });
    linalg::dot(stream, b, x, energy);
    world.all_reduce(stream, energy);
    const Outcome outcome{seconds, static_cast<int>(result.iterations), to_host(stream, energy)[0]};
    if (own.rank == 0) print_outcome(outcome);
  }
}

void serve(System& system) {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  solve_requests(system);
  MPI_Finalize();
}

}  // namespace

}  // namespace runnel::benchmarks

int main(int argc, char** argv) { return runnel::benchmarks::run_peer(argc, argv, runnel::benchmarks::serve); }
