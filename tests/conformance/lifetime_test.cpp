// Rule 8: exit, shutdown and fork.
#include <sys/wait.h>

#include <cstdio>

#include "conformance/suite.hpp"

namespace runnel::test {
namespace {

class Lifetime : public Conformance {};
RUNNEL_ON_EVERY_EXECUTOR(Lifetime);

void say(const char* text) { std::fputs(text, stderr); }

TEST_P(Lifetime, R08_ExitFinishesQueuedWorkBeforeStaticsGo) {
  in_new_process(
      [this] {
        static const Stream kept(executor);
        static const Buffer<Word> buffer(kept, 100);
        static const struct Last {
          ~Last() { kept.enqueue("late", say, "late."); }
        } last;
        static const struct First {
          ~First() { say("static;"); }
        } first;
        for (int k = 0; k < 1000; ++k) fill(kept, buffer, 1);
        kept.enqueue("outer", [] { kept.enqueue("inner", say, "queued;"); });
      },
      HasSubstr("queued;static;late."));
}

TEST_P(Lifetime, R08_ExitNamesAStalledTask) {
  in_new_process(
      [this] {
        set_limits({.stall_report = std::chrono::milliseconds(1)});
        const Signal entered;
        stream.enqueue("stuck", [entered, errors = std::make_shared<CapturedErrors>()]() mutable {
          entered.raise();
          errors->await("exit has waited");
          const std::string text = errors->text();
          errors.reset();
          say(text.c_str());
        });
        entered.await();
      },
      HasSubstr("for \"stuck\" (lifetime_test.cpp:"));
}

TEST_P(Lifetime, R08_ExitFromInsideATaskDoesNotWaitForThatTask) {
  in_new_process(
      [this] {
        const Signal queued;
        stream.enqueue("leave", [this, queued] {
          queued.await();
          other.enqueue("independent", say, "finished");
          std::exit(0);
        });
        stream.enqueue("behind", [] { std::_Exit(1); });
        queued.raise();
        stream.synchronize();
      },
      HasSubstr("finished"));
}

TEST_P(Lifetime, R08_ShutdownDrainsFinalisesFreesAndNamesWhatIsAlive) {
  std::vector<int> order;
  const Buffer<Word> kept = ready(3, 7);
  ready(1000);
  other.enqueue("pending", [&order] { order.push_back(0); });
  at_shutdown([&order] { order.push_back(2); });
  at_shutdown([&order] { order.push_back(1); });

  const CapturedErrors errors;
  const std::vector<std::string> alive = shutdown();
  EXPECT_THAT(order, ElementsAre(0, 1, 2));
  EXPECT_THAT(alive, testing::Contains(HasSubstr("stream \"other\"")));
  EXPECT_THAT(alive, testing::Contains(HasSubstr("24 bytes of device memory")));
  EXPECT_THAT(errors.text(), HasSubstr("still alive at shutdown"));
  EXPECT_LT(executor.memory_stats().reserved_bytes, 8000U);

  EXPECT_THAT(to_host(Stream(Executor::open(GetParam())), kept), Each(7));
  shutdown();
  EXPECT_EQ(order.size(), 3U);
}

TEST_P(Lifetime, R08_InTheChildOfAForkCallsAreUnavailableAndNothingHangs) {
  Buffer<Word> buffer = ready(4);
  const Gate gate(stream);
  gate.await_entry();
  const pid_t child = ::fork();
  if (child == 0) {
    const auto refused = throws<Unavailable>("child of a fork");
    const bool all = testing::Value([this] { stream.synchronize(); }, refused) &&
                     testing::Value([&] { fill(other, buffer, 1); }, refused) &&
                     testing::Value([] { Executor::open(GetParam()); }, refused);
    buffer = {};
    stream = {};
    // Exit handlers run in reverse, so this one ends the child after Runnel's first, and before a sanitizer's.
    std::atexit([] { std::_Exit(0); });
    all ? std::exit(0) : std::_Exit(1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_THAT(to_host(other, buffer), Each(0));
}

}  // namespace
}  // namespace runnel::test
