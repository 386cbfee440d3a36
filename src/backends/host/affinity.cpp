// The CPUs that the process may use.
#include <omp.h>
#include <sched.h>

#include <cstring>
#include <vector>

#include "backend_api/host.hpp"

namespace runnel::backend {
namespace {

// Under OMP_PROC_BIND, OpenMP has pinned the main thread before this library loads; its places hold the rest.
cpu_set_t find_process_cpus() noexcept {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  sched_getaffinity(0, sizeof cpus, &cpus);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(static_cast<std::size_t>(omp_get_place_num_procs(place)));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) CPU_SET(static_cast<std::size_t>(id), &cpus);
  }
  return cpus;
}

const cpu_set_t process_cpus = find_process_cpus();

}  // namespace

int node_cpu_count() noexcept {
  cpu_set_t bound;
  cpu_set_t all;
  if (sched_getaffinity(0, sizeof bound, &bound) != 0) return omp_get_num_procs();
  std::memset(&all, 0xff, sizeof all);
  sched_setaffinity(0, sizeof all, &all);  // the kernel narrows this to the container's or the job's CPUs
  sched_getaffinity(0, sizeof all, &all);
  sched_setaffinity(0, sizeof bound, &bound);
  return CPU_COUNT(&all);
}

void unpin_this_thread() noexcept {
  if (CPU_COUNT(&process_cpus) > 0) sched_setaffinity(0, sizeof process_cpus, &process_cpus);
}

}  // namespace runnel::backend
