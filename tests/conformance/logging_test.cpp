// Rule 34: loggers and regions.
#include <atomic>

#include "conformance/suite.hpp"
#include "support/recording_logger.hpp"

namespace runnel::test {
namespace {

using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;

using Logging = Conformance;
RUNNEL_ON_EVERY_EXECUTOR(Logging);

template <class Function>
std::shared_ptr<Logger> logger_calling(Function function) {
  struct Caller final : Logger {
    explicit Caller(Function given) : call(std::move(given)) {}
    void log(const LogRecord& record) override { call(record); }
    Function call;
  };
  return std::make_shared<Caller>(std::move(function));
}

TEST_P(Logging, R34_WorkIsHeardAsItIsSubmittedStartedAndFinished) {
  const Buffer<Word> x = ready(8);
  const Heard heard(executor);
  const Gate gate(stream, read(x).only(2, 3));
  const Where here = Where::current();
  fill(stream, x, 1, here);
  gate.await_entry();
  EXPECT_THAT(heard.labels(LogEvent::submitted), ElementsAre("gate", "fill"));
  EXPECT_THAT(heard.labels(LogEvent::started), ElementsAre("gate"));
  EXPECT_THAT(heard.labels(LogEvent::finished), IsEmpty());
  gate.open();
  stream.synchronize();
  EXPECT_THAT(heard.labels(LogEvent::finished), ElementsAre("gate", "fill"));
  EXPECT_THAT(heard.labels(LogEvent::timing), ElementsAre("gate", "fill"));

  const LogRecord last = heard.of(LogEvent::finished).back();
  EXPECT_EQ(last.executor, executor);
  EXPECT_EQ(last.stream.name, "main");
  EXPECT_EQ(last.stream.position, heard.of(LogEvent::submitted).back().stream.position);
  EXPECT_EQ(last.where.line(), here.line());
  const std::vector<LogRecord> accesses = heard.of(LogEvent::access);
  ASSERT_THAT(accesses, SizeIs(2));
  EXPECT_EQ(accesses[0].data, x.data() + 2);
  EXPECT_EQ(accesses[0].bytes, 3 * sizeof(Word));
  EXPECT_FALSE(accesses[0].writes);
  EXPECT_TRUE(accesses[1].writes);
}

TEST_P(Logging, R34_AFailureAndWhatItSkipsAreHeard) {
  const Heard heard(executor);
  fail_on(stream);
  stream.enqueue("next", [] {});
  EXPECT_THROW(stream.synchronize(), TaskFailed);
  ASSERT_THAT(heard.labels(LogEvent::failed), ElementsAre("doomed", "next"));
  EXPECT_EQ(heard.of(LogEvent::failed)[0].detail, "the cause");
  EXPECT_THAT(heard.labels(LogEvent::finished), IsEmpty());
}

TEST_P(Logging, R34_MemoryIsHeardAndTheMaskHoldsBackTheRest) {
  const Heard heard(executor, {LogEvent::allocation, LogEvent::free});
  const void* data = ready(100, 0, Space::pinned).data();
  ASSERT_THAT(heard.of(LogEvent::allocation), SizeIs(1));
  ASSERT_THAT(heard.of(LogEvent::free), SizeIs(1));
  const LogRecord made = heard.of(LogEvent::allocation)[0];
  EXPECT_EQ(made.data, data);
  EXPECT_EQ(made.space, Space::pinned);
  EXPECT_EQ(made.memory.live_bytes - heard.of(LogEvent::free)[0].memory.live_bytes, 100 * sizeof(Word));
  EXPECT_THAT(heard.of(LogEvent::submitted), IsEmpty());
}

TEST_P(Logging, R34_ACopyReachesBothExecutorsAndOtherEventsOnlyOne) {
  const Buffer<Word> here = ready(10);
  const Buffer<Word> there(Stream(foreign()), 10);
  const Heard ours(executor);
  const Heard theirs(foreign());
  copy(stream, here, there);
  stream.synchronize();
  for (const Heard* heard : {&ours, &theirs}) {
    ASSERT_THAT(heard->of(LogEvent::copy), SizeIs(1));
    EXPECT_EQ(heard->of(LogEvent::copy)[0].bytes, 10 * sizeof(Word));
    EXPECT_EQ(heard->of(LogEvent::copy)[0].source.executor, executor);
    EXPECT_EQ(heard->of(LogEvent::copy)[0].target.executor, foreign());
  }
  EXPECT_THAT(theirs.of(LogEvent::started), IsEmpty());
}

TEST_P(Logging, R34_TheLifeOfAStreamIsHeard) {
  const Heard heard(executor);
  {
    const Stream made(Executor::open(GetParam()), {.name = "made"});
    std::vector<Stream> forks = made.fork(2);
    made.join(forks);
    made.duplicate().set_type(StreamType::nonblocking_with_barrier);
    made.synchronize();
    EXPECT_TRUE(made.idle());
  }
  const std::vector<std::pair<LogEvent, std::size_t>> counts{
      {LogEvent::device_choice, 1}, {LogEvent::create, 4},      {LogEvent::set_up, 4},    {LogEvent::destroy, 4},
      {LogEvent::fork, 2},          {LogEvent::join, 2},        {LogEvent::wait, 4},      {LogEvent::duplicate, 1},
      {LogEvent::type_change, 1},   {LogEvent::synchronize, 1}, {LogEvent::idle_query, 1}};
  for (const auto& [event, count] : counts) ASSERT_THAT(heard.of(event), SizeIs(count)) << event;
  EXPECT_EQ(heard.of(LogEvent::idle_query)[0].detail, "idle");
  EXPECT_EQ(heard.of(LogEvent::type_change)[0].detail, "nonblocking_with_barrier");
  EXPECT_EQ(heard.of(LogEvent::fork)[1].other.id, heard.of(LogEvent::join)[1].other.id);
  EXPECT_EQ(parse<LogEvent>("handle_creation"), LogEvent::handle_creation);
}

TEST_P(Logging, R34_AWaitThatAnAccessImpliesIsHeard) {
  const Buffer<Word> x = ready(4);
  const Heard heard(executor);
  const Gate gate(stream, write(x));
  fill(other, x, 1);
  ASSERT_THAT(heard.of(LogEvent::wait), SizeIs(1));
  const LogRecord wait = heard.of(LogEvent::wait)[0];
  EXPECT_EQ(wait.detail, "access");
  EXPECT_EQ(wait.stream.name, "other");
  EXPECT_EQ(wait.other.position, heard.of(LogEvent::submitted)[0].stream.position);
}

TEST_P(Logging, R34_MakingAHandleIsNotChargedToTheWork) {
  struct SlowHandle {
    explicit SlowHandle(NativeContext& /*context*/) { std::this_thread::sleep_for(std::chrono::milliseconds(30)); }
  };
  const CapturedErrors ignored;
  shutdown();  // so that the stream inherits no handles
  const Stream fresh(executor);
  const Heard heard(executor);
  const auto start = std::chrono::steady_clock::now();
  fresh.enqueue_native("first use", [](NativeContext& context) { context.handle<SlowHandle>(); });
  fresh.synchronize();
  const auto whole = std::chrono::steady_clock::now() - start;
  ASSERT_THAT(heard.of(LogEvent::handle_creation), SizeIs(1));
  ASSERT_THAT(heard.of(LogEvent::timing), SizeIs(1));
  const LogRecord creation = heard.of(LogEvent::handle_creation)[0];
  EXPECT_THAT(std::string(creation.detail), HasSubstr("SlowHandle"));
  EXPECT_GE(creation.duration, std::chrono::milliseconds(30));
  EXPECT_LE(creation.duration + heard.of(LogEvent::timing)[0].duration, whole);
}

TEST_P(Logging, R34_RegionsNestAndAreTimedInStreamOrder) {
  const Heard heard(executor);
  const Gate gate(stream);
  {
    const Region outer(stream, "outer");
    const Region inner(stream, "inner");
    stream.enqueue("nap", [] { std::this_thread::sleep_for(std::chrono::milliseconds(5)); });
  }
  EXPECT_THAT(heard.labels(LogEvent::region_begin), ElementsAre("outer", "inner"));
  EXPECT_THAT(heard.labels(LogEvent::region_end), ElementsAre("inner", "outer"));
  EXPECT_THAT(heard.labels(LogEvent::region_timing), IsEmpty());
  gate.open();
  stream.synchronize();
  ASSERT_THAT(heard.labels(LogEvent::region_timing), ElementsAre("inner", "outer"));
  EXPECT_GE(heard.of(LogEvent::region_timing)[1].duration, heard.of(LogEvent::region_timing)[0].duration);
  EXPECT_THAT(heard.labels(LogEvent::submitted), ElementsAre("gate", "nap"));
}

TEST_P(Logging, R34_EachNodeOfEachLaunchOfAGraphIsHeard) {
  const Buffer<Word> x = ready(4);
  const Buffer<Word> y = ready(4);
  const Graph graph = Graph::record(stream, [&] {
    fill(stream, x, 1);
    copy(stream, x, y);
  });
  graph.launch(stream);
  stream.synchronize();
  const Heard heard(executor);
  graph.launch(stream);
  graph.launch(stream);
  stream.synchronize();
  EXPECT_THAT(heard.labels(LogEvent::timing), ElementsAre("fill", "copy", "fill", "copy"));
  EXPECT_THAT(heard.of(LogEvent::copy), SizeIs(2));
}

TEST_P(Logging, R34_ALoggerThatThrowsOrCallsRunnelHarmsNothing) {
  const CapturedErrors ignored;
  const auto rude = logger_calling([this](const LogRecord& record) {
    fill(other, Buffer<Word>(other, 1), 1);
    EXPECT_THROW(add_logger(record.executor, logger_calling([](const LogRecord&) {})), InvalidArgument);
    throw std::runtime_error("rude");
  });
  add_logger(executor, rude);
  const Heard heard(executor);
  EXPECT_THAT(to_host(stream, ready(2, 7)), Each(7));
  remove_logger(executor, rude);
  EXPECT_THAT(heard.labels(LogEvent::submitted), UnorderedElementsAre("fill", "to_host"));
  EXPECT_THROW(remove_logger(executor, rude), InvalidArgument);
  other.synchronize();
}

TEST_P(Logging, R34_WhatALoggerQueuesIsNotRecordedIntoAGraph) {
  std::atomic<int> runs{0};
  const auto logger = logger_calling([&](const LogRecord& /*record*/) { other.enqueue("count", [&runs] { ++runs; }); });
  add_logger(executor, logger, {LogEvent::allocation});
  const Graph graph = Graph::record(stream, [&] { fill(stream, Buffer<Word>(stream, 1), 1); });
  remove_logger(executor, logger);
  other.synchronize();
  EXPECT_GE(runs, 1);
  EXPECT_THAT(graph.to_dot(), testing::Not(HasSubstr("count")));
}

TEST_P(Logging, R34_ALoggerIsNotCalledOnceItIsRemoved) {
  std::atomic<bool> stop{false};
  std::thread worker([&] {
    const Buffer<Word> x(stream, 4);
    while (!stop) {
      stream.enqueue("task", [] {});
      fill(stream, x, 1);
      stream.synchronize();
    }
  });
  for (int round = 0; round < 50; ++round) {
    auto removed = std::make_shared<std::atomic<bool>>(false);
    const Signal called;
    const auto logger = logger_calling([removed, called](const LogRecord& /*record*/) {
      called.raise();
      std::this_thread::yield();
      EXPECT_FALSE(*removed);
    });
    add_logger(executor, logger);
    called.await();
    remove_logger(executor, logger);
    *removed = true;
    EXPECT_EQ(logger.use_count(), 1);
  }
  stop = true;
  worker.join();
}

}  // namespace
}  // namespace runnel::test
