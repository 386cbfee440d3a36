// Rules 19 and 20, as far as they do not name a vendor: lending the native queue, and the handles bound to it.
#include "conformance/suite.hpp"

namespace runnel::test {
namespace {

class Native : public Conformance {
 public:
  /// Handles stay with recycled queues until then.
  void TearDown() override {
    stream = other = {};
    executor.synchronize();
    const CapturedErrors ignored;
    shutdown();
  }
};
RUNNEL_ON_EVERY_EXECUTOR(Native);

TEST_P(Native, R19_TheQueueIsLentInStreamOrderWithDeclaredAccesses) {
  const auto x = ready(4);
  const Signal issued;
  const Gate gate(other, write(x));
  stream.enqueue_native(
      "lend",
      [&](NativeContext& context, const Word* data) {
        EXPECT_EQ(data, x.data());
        EXPECT_EQ(context.native_queue() != nullptr, is_gpu(executor.backend()));
        issued.raise();
      },
      read(x));
  let_free_work_run(executor);
  EXPECT_FALSE(issued.raised());
  gate.open();
  stream.synchronize();
  EXPECT_TRUE(issued.raised());
}

template <int Kind>
struct CountedHandle {
  static inline int made = 0;
  explicit CountedHandle(NativeContext& context) : queue(context.native_queue()) { ++made; }
  void* queue;
};

TEST_P(Native, R20_AHandleBelongsToOneStreamAndIsMadeOnFirstUse) {
  CountedHandle<0>::made = CountedHandle<1>::made = 0;
  const auto handle_of = []<class Handle>(const Stream& on, Handle* found) {
    on.enqueue_native("use", [&found](NativeContext& context) {
      found = &context.handle<Handle>();
      EXPECT_EQ(found->queue, context.native_queue());
    });
    on.synchronize();
    return found;
  };
  CountedHandle<0>* const none = nullptr;
  EXPECT_EQ(handle_of(stream, none), handle_of(stream, none));
  EXPECT_NE(handle_of(stream, none), handle_of(other, none));
  EXPECT_EQ(CountedHandle<0>::made, 2);
  EXPECT_EQ(CountedHandle<1>::made, 0);
}

struct HungryHandle {
  static inline int failures_left = 0;
  explicit HungryHandle(NativeContext& /*context*/) {
    if (failures_left-- > 0) throw OutOfMemory("no room for the handle");
  }
};

TEST_P(Native, R20_LackOfMemoryTrimsThePoolAndRetriesABoundedNumberOfTimes) {
  const auto use = [this] {
    stream.enqueue_native("use", [](NativeContext& context) { context.handle<HungryHandle>(); });
    stream.synchronize();
  };
  HungryHandle::failures_left = 100;
  EXPECT_THAT(use, throws<TaskFailed>("no room for the handle"));
  EXPECT_EQ(HungryHandle::failures_left, 97);

  ready(1 << 16);
  const std::size_t cached = executor.memory_stats().reserved_bytes;
  HungryHandle::failures_left = 2;
  use();
  EXPECT_LE(executor.memory_stats().reserved_bytes, cached - (sizeof(Word) << 16U));
}

}  // namespace
}  // namespace runnel::test
