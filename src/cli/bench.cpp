// runnel bench: what the runtime's calls cost on one executor.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <runnel/runnel.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace runnel::cli {
namespace {

/// The median time of one call, over rounds that each end with a synchronize. The first round only warms up.
template <class Function>
double seconds_a_call(const Stream& stream, int calls, const Function& function) {
  std::array<double, 8> rounds{};
  for (double& seconds : rounds) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) function();
    stream.synchronize();
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
  }
  std::sort(rounds.begin() + 1, rounds.end());
  return rounds[rounds.size() / 2];
}

}  // namespace

ExitStatus run(const BenchArguments& arguments, bool json) {
  const Executor executor = Executor::open(arguments.executor);
  const Stream stream(executor, {.type = StreamType::nonblocking});
  const Stream other = stream.duplicate();
  const Buffer<int> word(stream, 1);
  Json report{{"executor", to_string(executor)}, {"device", executor.attributes().name}};
  if (!json) print_row("executor", fmt::format("{} ({})", to_string(executor), executor.attributes().name));

  const auto add_cost = [&](const std::string& key, const char* meaning, double seconds) {
    report[key + "_seconds"] = seconds;
    if (!json) print_row(key, fmt::format("{:9.0f} ns    {}", seconds * 1e9, meaning));
  };
  constexpr int calls = 500;
  const auto launch = [&] { fill(stream, word, 1); };
  add_cost("launch", "a small kernel, queued behind others", seconds_a_call(stream, calls, launch));
  add_cost("task", "an empty host task, likewise",
           seconds_a_call(stream, calls, [&] { stream.enqueue("task", [] {}); }));
  add_cost("synchronize", "a small kernel, and waiting for it", seconds_a_call(stream, calls, [&] {
             launch();
             stream.synchronize();
           }));
  add_cost("wait", "a small kernel that follows one on another stream", seconds_a_call(stream, calls, [&] {
                                                                          fill(other, word, 2);
                                                                          launch();
                                                                        }) / 2);
  const Graph graph = Graph::record(stream, [&] {
    for (int node = 0; node < calls; ++node) launch();
  });
  add_cost("graph_node", "a small kernel in a graph", seconds_a_call(stream, 2, [&] { graph.launch(stream); }) / calls);
  add_cost("allocation", "making and dropping a small buffer",
           seconds_a_call(stream, calls, [&] { Buffer<int>(stream, 64); }));

  constexpr Index size = Index{64} << 20;
  const Buffer<char> device(stream, size);
  const Buffer<char> second(stream, size);
  const Buffer<char> pinned(stream, size, Space::pinned);
  fill(stream, pinned, 1);
  const auto add_rate = [&](const std::string& key, const char* meaning, const Buffer<char>& from,
                            const Buffer<char>& to) {
    const double rate = size / seconds_a_call(stream, 1, [&] { copy(stream, from, to); });
    report[key + "_bytes_per_second"] = rate;
    if (!json) print_row(key, fmt::format("{:9.1f} GB/s  64 MiB {}", rate / 1e9, meaning));
  };
  add_rate("upload", "from pinned memory", pinned, device);
  add_rate("copy", "within the device", device, second);
  add_rate("download", "to pinned memory", second, pinned);
  if (json) print_json(report);
  return done;
}

}  // namespace runnel::cli
