// The reference and omp backends: one device each, the host.
#include <fmt/core.h>
#include <omp.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "backend_api/host.hpp"
#include "backends/host/kernel_runner.hpp"

namespace runnel::host {
namespace {

DeviceAttributes host_attributes(int threads) {
  utsname system{};
  uname(&system);
  DeviceAttributes attributes;
  attributes.name = fmt::format("host, {} thread{}", threads, threads == 1 ? "" : "s");
  attributes.capability = system.machine;
  attributes.compute_units = threads;
  attributes.memory_bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  attributes.fp64 = true;
  attributes.priorities = true;
  return attributes;
}

class Device final : public backend::HostDevice {
 public:
  explicit Device(DeviceAttributes attributes)
      : runner_(attributes.compute_units), attributes_(std::move(attributes)) {}

  const DeviceAttributes& attributes() const override { return attributes_; }

  void* allocate(std::size_t bytes, Space /*space*/) override {
    // With overcommit such a request can succeed, and the process is killed when it touches the memory.
    if (bytes > attributes_.memory_bytes) return nullptr;
    void* data = nullptr;
    if (posix_memalign(&data, backend::allocation_alignment, bytes) != 0) return nullptr;
    if (bytes >= 2 * huge_page) ask_for_huge_pages(data, bytes);
    return data;
  }

  void deallocate(void* data, Space /*space*/) noexcept override { std::free(data); }
  void run(backend::KernelSource& source) override { runner_.run(source); }

  // A region nested in the caller's own would have one thread.
  bool caller_can_lead() const noexcept override { return attributes_.compute_units == 1 || omp_in_parallel() == 0; }

 private:
  static constexpr std::size_t huge_page = std::size_t{2} << 20U;

  // The block itself is not aligned to a huge page: equal vectors would then compete for the same cache sets.
  static void ask_for_huge_pages(void* data, std::size_t bytes) noexcept {
    if (std::align(huge_page, huge_page, data, bytes) != nullptr) {
      madvise(data, bytes / huge_page * huge_page, MADV_HUGEPAGE);
    }
  }

  KernelRunner runner_;
  DeviceAttributes attributes_;
};

class Provider final : public backend::Provider {
 public:
  explicit Provider(int threads) : attributes_(host_attributes(threads)) {}
  int device_count() const override { return 1; }
  DeviceAttributes attributes(int /*device*/) const override { return attributes_; }
  std::unique_ptr<backend::Device> open(int /*device*/) override { return std::make_unique<Device>(attributes_); }

 private:
  DeviceAttributes attributes_;
};

}  // namespace
}  // namespace runnel::host

std::unique_ptr<runnel::backend::Provider> runnel::backend::start_host(Backend backend, int sharers) {
  int threads = backend == Backend::omp ? std::min(omp_get_max_threads(), omp_get_thread_limit()) : 1;
  if (sharers > 1) threads = std::clamp(node_cpu_count() / sharers, 1, threads);
  return std::make_unique<host::Provider>(threads);
}
