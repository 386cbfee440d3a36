// Proves order without sleeping.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <runnel/runnel.hpp>
#include <thread>

namespace runnel::test {

/// A flag that threads can wait for. Copies share it.
class Signal {
 public:
  void raise() const {
    const std::lock_guard guard(state_->mutex);
    state_->raised = true;
    state_->changed.notify_all();
  }
  void await() const {
    std::unique_lock lock(state_->mutex);
    state_->changed.wait(lock, [this] { return state_->raised; });
  }
  bool raised() const {
    const std::lock_guard guard(state_->mutex);
    return state_->raised;
  }

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable changed;
    bool raised = false;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// A task that holds a stream until `open`, or the end of the scope. It declares the given accesses.
class Gate {
 public:
  template <class... Accesses>
  explicit Gate(const Stream& stream, Accesses... accesses) {
    stream.enqueue(
        "gate",
        [entered = entered_, opened = opened_](auto*... /*declared*/) {
          entered.raise();
          opened.await();
        },
        std::move(accesses)...);
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { open(); }

  void open() const { opened_.raise(); }
  void await_entry() const { entered_.await(); }

 private:
  Signal entered_;
  Signal opened_;
};

inline void poll_until_idle(const Stream& stream) {
  while (!stream.idle()) std::this_thread::yield();
}

/// Lets all work that is free to run do so, by sending work of the lowest priority through after it.
inline void let_free_work_run(const Executor& executor) {
  const Stream probe(executor, {.priority = Priority::low, .type = StreamType::nonblocking});
  const Buffer<int> target(probe, 1);
  for (int round = 0; round < 3; ++round) {
    probe.enqueue("probe", [] {});
    fill(probe, target, round);
    poll_until_idle(probe);
  }
}

/// Whether a task queued on the stream now stays unrun while all that is free to run does.
inline bool is_held(const Stream& stream) {
  const Signal ran;
  stream.enqueue("follower", [ran] { ran.raise(); });
  let_free_work_run(stream.executor());
  return !ran.raised() && !stream.idle();
}

}  // namespace runnel::test
