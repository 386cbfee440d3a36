// runnel info
#include <fmt/core.h>

#include <runnel/error.hpp>
#include <runnel/executor.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace runnel::cli {
namespace {

Json to_json(const BackendInfo& info) {
  Json devices = Json::array();
  for (const DeviceAttributes& device : info.devices) {
    devices.push_back({{"id", devices.size()},
                       {"name", device.name},
                       {"capability", device.capability},
                       {"gpu", device.gpu},
                       {"compute_units", device.compute_units},
                       {"warp_size", device.warp_size},
                       {"warps_per_unit", device.warps_per_unit},
                       {"shared_memory_per_block", device.shared_memory_per_block},
                       {"memory_bytes", device.memory_bytes},
                       {"fp64", device.fp64},
                       {"priorities", device.priorities}});
  }
  return {
      {"name", to_string(info.backend)}, {"available", info.available}, {"reason", info.reason}, {"devices", devices}};
}

void print_backend(const BackendInfo& info) {
  if (!info.available) print_row(to_string(info.backend), "unavailable: " + info.reason);
  int id = 0;
  for (const DeviceAttributes& device : info.devices) {
    print_row(fmt::format("{}:{}", to_string(info.backend), id++), device.name);
    print_row("", fmt::format("{}; compute units {}; {:.1f} GiB; fp64 {}; priorities {}", device.capability,
                              device.compute_units, static_cast<double>(device.memory_bytes) / (1U << 30U),
                              device.fp64 ? "yes" : "no", device.priorities ? "yes" : "no"));
    if (!is_gpu(info.backend)) continue;
    print_row("", fmt::format("warps of {}, {} a unit; {} KiB of shared memory a block", device.warp_size,
                              device.warps_per_unit, device.shared_memory_per_block >> 10U));
  }
}

}  // namespace

ExitStatus run(const InfoArguments& /*arguments*/, bool json) {
  std::vector<BackendInfo> backends;
  for (const Backend backend :
       {Backend::reference, Backend::omp, Backend::sim, Backend::cuda, Backend::hip, Backend::sycl}) {
    backends.push_back(describe(backend));
  }
  std::optional<std::string> chosen;
  std::string reason = explain_auto();
  try {
    chosen = to_string(Executor::open());
  } catch (const Unavailable& error) {
    reason = fmt::format("{}, but {}", reason, error.what());
  }

  if (json) {
    Json report{{"version", version()}, {"backends", Json::array()}};
    for (const BackendInfo& info : backends) report["backends"].push_back(to_json(info));
    report["auto"] = {{"executor", chosen ? Json(*chosen) : Json()}, {"reason", reason}};
    print_json(report);
  } else {
    for (const BackendInfo& info : backends) print_backend(info);
    print_row("auto", fmt::format("{}: {}", chosen.value_or("nothing"), reason));
  }
  return done;
}

}  // namespace runnel::cli
