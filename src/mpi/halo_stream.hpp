// HaloStream: where a distributed matrix exchanges its halo.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <runnel/stream.hpp>
#include <tuple>

namespace runnel::mpi {

/// No caller can synchronize this stream, so one that a failure has spoiled is replaced.
class HaloStream {
 public:
  explicit HaloStream(const Executor& executor)
      : stream_(executor, {Priority::high, StreamType::nonblocking, "halo"}) {}

  /// Calls queue(stream), and returns that stream. All that touches the stream's buffers belongs in or after `queue`:
  /// work that is queued earlier would inherit an old failure.
  template <class Queue>
  Stream use(const Queue& queue) const {
    Stream stream = current();
    queue(stream);
    stream.enqueue("halo arrived", [witness = std::unique_ptr<std::atomic<bool>, Alarm>(
                                        spoiled_.get(), {spoiled_})]() mutable { std::ignore = witness.release(); });
    return stream;
  }

 private:
  /// Goes off if a task is destroyed without having run.
  struct Alarm {
    std::shared_ptr<const void> keeps_flag;
    void operator()(std::atomic<bool>* flag) const noexcept { *flag = true; }
  };

  Stream current() const {
    const std::lock_guard guard(mutex_);
    if (spoiled_->exchange(false)) stream_ = stream_.duplicate();
    return stream_;
  }

  std::shared_ptr<std::atomic<bool>> spoiled_ = std::make_shared<std::atomic<bool>>(false);
  mutable std::mutex mutex_;
  mutable Stream stream_;
};

}  // namespace runnel::mpi
