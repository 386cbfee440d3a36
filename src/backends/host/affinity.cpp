// The CPUs that the process may use.
#include <omp.h>
#include <sched.h>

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

void unpin_this_thread() noexcept {
  if (CPU_COUNT(&process_cpus) > 0) sched_setaffinity(0, sizeof process_cpus, &process_cpus);
}

}  // namespace runnel::backend
