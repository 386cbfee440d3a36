// Threads do random things to shared streams and buffers, round after round, and the heap must not grow.
#include <gtest/gtest.h>
#include <unistd.h>

#include <numeric>
#include <random>
#include <runnel/runnel.hpp>
#include <thread>

#include "stress/measures.hpp"

namespace runnel::test {
namespace {

constexpr Index cell_count = 64;

struct Silent final : Logger {
  void log(const LogRecord& /*record*/) override {}
};

/// What the threads share. Work adds to the cells without atomics, so only declared accesses keep the sum right.
struct Common {
  Executor executor = Executor::open("omp");
  std::array<Stream, 3> streams{Stream(executor), Stream(executor, {.priority = Priority::high}),
                                Stream(Executor::open("reference"))};
  Buffer<Index> cells = to_device(streams[0], std::vector<Index>(cell_count));
  std::atomic<Index> added{0};
};

class Player {
 public:
  Player(Common& common, unsigned seed) : common_(common), random_(seed) {}

  void act() {
    using Action = void (Player::*)(const Stream&);
    constexpr std::array<Action, 10> actions{
        &Player::add,    &Player::add,          &Player::add_in_task, &Player::add_through_temporary,
        &Player::fork,   &Player::launch_graph, &Player::wait,        &Player::fail,
        &Player::retype, &Player::log};
    (this->*actions.at(below(std::ssize(actions))))(any_stream());
  }

 private:
  Index below(Index bound) { return static_cast<Index>(random_() % bound); }

  Stream any_stream() {
    const Index choice = below(5);
    if (choice == 3) return common_.executor.shared_stream(Priority::low, static_cast<int>(below(3)));
    return choice == 4 ? Stream(common_.executor) : common_.streams.at(choice);
  }

  Buffer<Index> any_cells(Index times = 1) {
    const Index first = below(cell_count);
    Buffer<Index> cells = common_.cells.slice(first, 1 + below(cell_count - first));
    common_.added += times * cells.size();
    return cells;
  }

  static void increment(const Stream& stream, const Buffer<Index>& cells) {
    parallel_for(stream, "add", cells.size(), [](Index i, Index* to) { ++to[i]; }, read_write(cells));
  }

  void add(const Stream& stream) { increment(stream, any_cells()); }

  void add_in_task(const Stream& stream) { stream.enqueue("submit", increment, any_stream(), any_cells()); }

  void add_through_temporary(const Stream& stream) {
    const Buffer<Index> ones(any_stream(), cell_count + below(3000));
    const Buffer<Index> cells = any_cells();
    fill(any_stream(), ones, 1);
    parallel_for(
        stream, "add ones", cells.size(), [](Index i, const Index* from, Index* to) { to[i] += from[i]; }, read(ones),
        read_write(cells));
  }

  void fork(const Stream& stream) {
    std::vector<Stream> forks = stream.fork(static_cast<int>(below(4)));
    for (const Stream& each : forks) add(each);
    stream.join(forks, static_cast<JoinMode>(below(3)));
  }

  void launch_graph(const Stream& stream) {
    const Stream origin(stream.executor());
    const Graph graph = Graph::record(origin, [&] {
      std::vector<Stream> forks = origin.fork(2);
      increment(forks[0], any_cells(2));
      if (below(2) == 0) forks[1].enqueue("task", [] {});
      origin.join(forks);
    });
    graph.launch(stream);
    graph.launch(origin);
  }

  void wait(const Stream& stream) {
    Timer timer(stream);
    stream.wait(any_stream());
    timer.stop();
    if (below(3) == 0) {
      EXPECT_GE(timer.elapsed().count(), 0);
    }
  }

  void fail(const Stream& stream) {  // NOLINT(readability-convert-member-functions-to-static): one of the moves
    const Stream doomed(stream.executor());
    doomed.wait(stream);
    doomed.enqueue("throw", [] { throw std::range_error("on purpose"); });
    fill(doomed, Buffer<int>(doomed, 100), 1);
    EXPECT_THROW(doomed.synchronize(), TaskFailed);
  }

  void retype(const Stream& stream) { stream.set_type(static_cast<StreamType>(below(2))); }

  void log(const Stream& stream) {
    const auto logger = std::make_shared<Silent>();
    add_logger(stream.executor(), logger);
    const Region region(stream, "region");
    add(stream);
    remove_logger(stream.executor(), logger);
  }

  Common& common_;
  std::mt19937 random_;
};

TEST(Soak, KeepsEverySumAndDoesNotGrow) {
  const std::chrono::seconds length(scaled(3, 300));
  alarm(static_cast<unsigned>(length.count()) + 100);
  Common common;
  const auto start = std::chrono::steady_clock::now();
  std::array<Index, 2> least_heap{INT64_MAX, INT64_MAX};  // in the second quarter, and in the last
  unsigned seed = 0;
  for (Index quarter = 0; quarter < 4 && !HasFailure();
       quarter += std::chrono::steady_clock::now() - start > length * (quarter + 1) / 4.0 ? 1 : 0) {
    {
      std::array<std::jthread, 4> threads;
      for (std::jthread& thread : threads) {
        thread = std::jthread([player = Player(common, ++seed)]() mutable {
          for (int step = 0; step < 100; ++step) player.act();
        });
      }
    }
    for (int pass = 0; pass < 2; ++pass) {  // the second is for what tasks have submitted
      for (const Stream& stream : common.streams) stream.executor().synchronize();
    }
    const std::vector<Index> cells = to_host(common.streams[0], common.cells);
    ASSERT_EQ(std::reduce(cells.begin(), cells.end()), common.added) << "seed " << seed;
    for (const Stream& stream : common.streams) stream.executor().trim();
    if (quarter % 2 == 1) least_heap.at(quarter / 2) = std::min(least_heap.at(quarter / 2), heap_bytes());
  }
  std::printf("%u actions; heap %ld bytes, then %ld\n", 100 * seed, least_heap[0], least_heap[1]);
  EXPECT_LT(least_heap[1], least_heap[0] + 500000);
}

}  // namespace
}  // namespace runnel::test
