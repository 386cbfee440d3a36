// A program that links only the runtime, for the tools to watch. Given a number, it runs so many empty tasks instead.
#include <sys/resource.h>

#include <cstdio>
#include <runnel/runnel.hpp>
#include <thread>

namespace rn = runnel;

namespace {

void nap(int milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); }

void run_many(const rn::Stream& stream, long count) {
  for (long k = 0; k < count; ++k) stream.enqueue("task " + std::to_string(k), [] {});
  stream.synchronize();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%ld\n", usage.ru_maxrss);
}

void run_story(const rn::Stream& first) {
  const rn::Stream second(first.executor(), {.name = "se\"cond <&>"});
  const rn::Buffer<char> x = rn::to_device(first, std::vector<char>(3000));
  const rn::Buffer<char> y(second, 3000);
  const rn::Buffer<char> large(second, 1 << 24);
  rn::fill(second, large, 0);
  second.synchronize();
  {
    const rn::Region region(first, "naps");
    first.enqueue("long", nap, 200);
    first.enqueue("short", [](char* /*declared*/) { nap(50); }, rn::write(x));
  }
  rn::copy(second, x, y);
  const rn::Graph graph = rn::Graph::record(second, [&] { rn::fill(second, large, 1); });
  graph.launch(second);
  graph.launch(second);
  first.wait(second);
  first.enqueue("a \"b\" \\ <c> & \n\x01 \xff é", [] {});
  first.synchronize();
  rn::to_host(first, y.slice(0, 1000));
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const rn::Stream first(rn::Executor::open(), {.name = "first"});
    argc > 1 ? run_many(first, std::stol(argv[1])) : run_story(first);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
