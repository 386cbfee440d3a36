// The kernels that the stream and memory tests use, for the model. It stands in for the suite's cuda plug-in.
#include "conformance/kernels.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>

namespace runnel::test {
namespace {

template <class Kernel, class... Args>
void launch_on_model(const Stream& stream, Kernel kernel, Args... args) {
  const auto issue = [kernel](NativeContext& context, auto... pointers) {
    model::launch(static_cast<cudaStream_t>(context.native_queue()), [=] {
      kernel(pointers...);
      return cudaSuccess;
    });
  };
  stream.enqueue_native("kernel", issue, args...);
}

void add_model_kernels(KernelRegistry& registry) {
  registry.add(kernels().mix, [](const Stream& stream, Buffer<const Word> from, Buffer<Word> to, Word salt) {
    const auto mix = [count = to.size(), salt](const Word* x, Word* y) {
      for (Index i = 0; i < count; ++i) y[i] = 31 * y[i] + x[i] + salt;
    };
    launch_on_model(stream, mix, read(from), read_write(to));
  });
  registry.add(kernels().set_part, [](const Stream& stream, Buffer<Word> to, Index offset, Index count, Word value) {
    launch_on_model(stream, [=](Word* x) { std::fill_n(x + offset, count, value); }, write(to).only(offset, count));
  });
  registry.add(kernels().count_down, [](const Stream& stream, Buffer<int> counter) {
    launch_on_model(stream, [](int* x) { --*x; }, read_write(counter));
  });
  registry.add(kernels().set_raw, [](const Stream& stream, Word* to, Index count, Word value) {
    launch_on_model(stream, [=] { std::fill_n(to, count, value); });
  });
}

}  // namespace
}  // namespace runnel::test

extern "C" RUNNEL_API void runnel_add_kernels_1(runnel::KernelRegistry& registry) {
  runnel::test::add_model_kernels(registry);
}
