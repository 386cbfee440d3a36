// Large numbers of streams, tasks, slices and buffers. Each has a process of its own, whose peak memory it checks.
// Whatever took quadratic time here would take hours, and so meet the time limit.
#include <gtest/gtest.h>

#include <runnel/runnel.hpp>
#include <thread>

#include "stress/measures.hpp"
#include "support/gate.hpp"
#include "support/process.hpp"

namespace runnel::test {
namespace {

class Scale : public testing::Test {
 public:
  static void expect_peak_below(Index megabytes) {
    std::printf("peak: %ld MB\n", peak_megabytes());
    EXPECT_TRUE(is_sanitized || peak_megabytes() < megabytes);
  }

  Executor executor = Executor::open("omp");
  Stream stream{executor};
  Stream other{executor};
};

TEST_F(Scale, TenThousandWaitingStreamsHoldNoThreads) {
  std::atomic<int> ran{0};
  const Gate gate(stream);
  gate.await_entry();
  std::vector<Stream> waiting = stream.fork(10000);
  for (std::size_t k = 0; k < waiting.size(); ++k) {
    if (k % 2 == 1) waiting[k].wait(waiting[k - 1]);
    waiting[k].enqueue("count", [&ran] { ++ran; });
  }
  let_free_work_run(executor);
  EXPECT_EQ(ran, 0);
  EXPECT_LE(process_status("Threads"), 8);
  gate.open();
  stream.join(waiting);
  stream.synchronize();
  EXPECT_EQ(ran, 10000);
  expect_peak_below(200);
}

TEST_F(Scale, EightThreadsFloodOneStreamInBoundedMemory) {
  const Index each = scaled(is_sanitized ? 80000 : 1000000, 30000000) / 8;
  std::array<Index, 8> next{};
  Index out_of_turn = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(next.size());
    for (Index& turn : next) {
      threads.emplace_back([&, own = &turn] {
        for (Index k = 0; k < each; ++k)
          stream.enqueue("count", [&out_of_turn, own, k] { out_of_turn += (*own)++ != k ? 1 : 0; });
      });
    }
  }
  stream.synchronize();
  EXPECT_EQ(std::ranges::count(next, each), 8);
  EXPECT_EQ(out_of_turn, 0);
  expect_peak_below(100);
}

TEST_F(Scale, PendingSlicesOfOneBuffer) {
  const Index count = scaled(is_sanitized ? 10000 : 200000, 1000000);
  const ScopedLimits room({.pending_work = 2 * count});
  const Buffer<Index> values(stream, count);
  {
    const Gate gate(stream);
    for (Index k = 0; k < count; ++k) fill(stream, values.slice(k * 7919 % count, 1), k * 7919 % count);
    for (Index k = 0; k < count; k += 2) {
      other.enqueue("add", [](Index* pair) { pair[0] += pair[1]; }, read_write(values.slice(k, 2)));
    }
  }
  const std::vector<Index> sums = to_host(stream, values);
  for (Index k = 0; k < count; k += 2) ASSERT_EQ(sums[k], 2 * k + 1);
}

TEST_F(Scale, AllocationsAndReleasesBehindHeldWork) {
  const Index count = scaled(is_sanitized ? 10000 : 200000, 1000000);
  const ScopedLimits room({.pending_work = 2 * count});
  {
    const Gate gate(stream);
    const Gate other_gate(other);
    for (Index k = 0; k < count; ++k) fill(stream, Buffer<char>(stream, 1 + k * 7919 % 4000), 1);
    EXPECT_LT(executor.memory_stats().reserved_bytes, 100000U);
    // None of these can be used again yet.
    for (Index k = 0; k < count; ++k) fill(other, Buffer<char>(stream, 1 + k % 200), 1);
    EXPECT_GE(executor.memory_stats().reserved_bytes, 200U * count);
  }
  executor.synchronize();
  for (Index k = 0; k < count; ++k) runnel::free(executor, alloc<char>(executor, 1 + k % 4000));
  executor.trim();
  EXPECT_EQ(executor.memory_stats().reserved_bytes, 0U);
}

}  // namespace
}  // namespace runnel::test
