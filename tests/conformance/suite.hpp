// What the conformance tests share. A test's name starts with the number of its rule in docs/contract.md.
#pragma once

#include <stdexcept>

#include "conformance/kernels.hpp"
#include "support/executors.hpp"
#include "support/gate.hpp"
#include "support/process.hpp"

namespace runnel::test {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class Conformance : public OnExecutor {
 public:
  /// A buffer of `count` copies of `value`, with no work pending.
  Buffer<Word> ready(Index count, Word value = 0, Space space = Space::device) const {
    Buffer<Word> buffer(stream, count, space);
    fill(stream, buffer, value);
    stream.synchronize();
    return buffer;
  }

  /// `sim` does not pool, so that a late access is known for what it is.
  bool pools() const { return executor.backend() != Backend::sim; }

  bool on_host() const { return executor.master() == executor; }

  /// An executor of another backend.
  Executor foreign() const { return Executor::open(executor.backend() == Backend::omp ? "reference" : "omp"); }

  /// An executor of each backend under test and of the host, and each further device of this one.
  std::vector<Executor> all_executors() const {
    std::vector<Executor> all{foreign()};
    for (const std::string& name : executor_names()) all.push_back(Executor::open(name));
    if (device_count(executor.backend()) > 1) all.push_back(Executor::open(GetParam() + ":1"));
    return all;
  }

  Stream other{executor, {.name = "other"}};
};

inline void fail_on(const Stream& stream, const char* label = "doomed") {
  stream.enqueue(label, [] { throw std::range_error("the cause"); });
}

/// Only a call that blocks on the stream throws the failure that it has waited for.
template <class Call>
void expect_blocks(const Stream& stream, const Call& call) {
  const Stream failing(stream.executor());
  fail_on(failing);
  stream.wait(failing);
  EXPECT_THAT(call, throws<TaskFailed>("doomed"));
  EXPECT_THROW(failing.synchronize(), TaskFailed);
}

}  // namespace runnel::test
