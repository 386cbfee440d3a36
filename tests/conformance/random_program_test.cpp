// A random program of streams, forks, joins, slices and declared accesses gives the result of running it in the order
// of submission.
#include <rapidcheck.h>

#include <list>

#include "conformance/suite.hpp"

namespace runnel::test {
namespace {

constexpr Index buffer_size = 24;
constexpr std::size_t buffer_count = 3;

/// What to do, and the numbers that pick its streams, buffers and ranges.
using Instruction = std::array<std::uint8_t, 7>;

/// Runs instructions on the executor and, at once, on plain vectors.
class Interpreter {
 public:
  explicit Interpreter(const Executor& executor) : streams_{Stream(executor), Stream(executor)} {
    for (std::size_t k = 0; k < buffer_count; ++k) {
      expected_[k].assign(buffer_size, k);
      buffers_[k] = Buffer<Word>(streams_[0], buffer_size, Space::managed);
      fill(streams_[0], buffers_[k], k);
    }
  }

  void run(const Instruction& code) {
    const Stream stream = streams_[code[1] % streams_.size()];
    const std::size_t to = code[2] % buffer_count;
    const std::size_t from = (to + 1 + code[3] % (buffer_count - 1)) % buffer_count;
    const Index count = std::min<Index>(code[4] % 32, buffer_size);
    const Index to_offset = code[5] % (buffer_size - count + 1);
    const Index from_offset = code[6] % (buffer_size - count + 1);
    const Buffer<Word> target = buffers_[to].slice(to_offset, count);
    const Buffer<Word> source = buffers_[from].slice(from_offset, count);
    Word* expected_target = expected_[to].data() + to_offset;
    const Word* expected_source = expected_[from].data() + from_offset;
    const auto mix = [count, salt = ++salt_](const Word* x, Word* y) {
      for (Index i = 0; i < count; ++i) y[i] = 31 * y[i] + x[i] + salt;
    };

    switch (code[0] % 10) {
      case 0:
      case 1:
        kernels().mix(stream, source, target, salt_);
        return mix(expected_source, expected_target);
      case 2:
        stream.enqueue("mix", mix, read(source), read_write(target));
        return mix(expected_source, expected_target);
      case 3: {  // through a temporary, whose block the pool may hand out again at once
        const Buffer<Word> temporary(streams_[code[3] % streams_.size()], count);
        copy(stream, source, temporary);
        copy(streams_[code[6] % streams_.size()], temporary, target);
        return void(std::copy_n(expected_source, count, expected_target));
      }
      case 4:
        kernels().set_part(stream, buffers_[to], to_offset, count, salt_);
        return void(std::fill_n(expected_target, count, salt_));
      default:
        return rearrange(code[0] % 10, stream, code);
    }
  }

  bool agrees() {
    while (!gates_.empty()) {  // the latest first, so that a missing wait lets later work run early
      gates_.pop_back();
      let_free_work_run(streams_[0].executor());
    }
    bool same = true;
    for (std::size_t k = 0; k < buffer_count; ++k) same &= to_host(streams_[0], buffers_[k]) == expected_[k];
    streams_[0].executor().synchronize();
    return same;
  }

 private:
  void rearrange(int kind, const Stream& stream, const Instruction& code) {
    const std::size_t picked = code[2] % streams_.size();
    if (kind == 5) {
      for (const Stream& child : stream.fork(code[2] % 3)) streams_.push_back(child);
    } else if (kind == 6) {
      std::vector<Stream> listed{streams_[picked], streams_[code[3] % streams_.size()]};
      stream.join(listed, static_cast<JoinMode>(code[4] % 3));
    } else if (kind == 7) {
      streams_[picked] = Stream(stream.executor(), {.priority = static_cast<Priority>(code[3] % 3)});
    } else if (gates_.size() < 4) {
      gates_.emplace_back(stream);
    }
  }

  std::vector<Stream> streams_;
  std::array<Buffer<Word>, buffer_count> buffers_;
  std::array<std::vector<Word>, buffer_count> expected_;
  std::list<Gate> gates_;
  Word salt_ = 0;
};

class RandomPrograms : public Conformance {};
RUNNEL_ON_EVERY_EXECUTOR(RandomPrograms);

TEST_P(RandomPrograms, GiveTheResultOfSubmissionOrder) {
  rc::detail::TestParams parameters;
  parameters.seed = GTEST_FLAG_GET(random_seed);  // 0, unless --gtest_random_seed says otherwise
  parameters.maxSuccess = 60;
  parameters.maxSize = 80;
  const auto property = [this] {
    const auto instruction = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<Instruction>());
    Interpreter interpreter(executor);
    for (const Instruction& code : *rc::gen::container<std::vector<Instruction>>(instruction)) interpreter.run(code);
    RC_ASSERT(interpreter.agrees());
  };
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
}

}  // namespace
}  // namespace runnel::test
