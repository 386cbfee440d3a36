// Allocation beside malloc, and the machine's memory bandwidth.
#include <cstdlib>
#include <runnel/runnel.hpp>

#include "sections.hpp"
#include "table.hpp"

namespace runnel::benchmarks {
namespace {

constexpr Index page = 4096;

void touch(volatile char* data, Index size) {
  for (Index at = 0; at < size; at += page) data[at] = 1;
}

void compare_size(const std::string& name, Unit unit, Index size, int batch, double target) {
  const Stream stream(Executor::open("omp"));
  const auto pooled = [&] {
    for (int k = 0; k < batch; ++k) touch(Buffer<char>(stream, size).data(), size);
  };
  const auto plain = [&] {
    for (int k = 0; k < batch; ++k) {
      char* const volatile data = static_cast<char*>(std::malloc(size));  // or the pair would be optimised away
      touch(data, size);
      std::free(data);
    }
  };
  compare(name, unit, per_operation(batch, pooled), {{"malloc", per_operation(batch, plain), target}});
}

}  // namespace

void compare_allocation() {
  compare_size("allocate and free 256 B", nanoseconds, 256, 2000, 0.2);
  compare_size("allocate, touch and free 64 MB", microseconds, Index{64} << 20, 1, 50);
}

double seconds_to_read(double byte_count) {
  constexpr Index count = Index{1} << 26;
  constexpr Index line = 8;
  constexpr Index ahead = 512;
  // A buffer has huge pages, as the vectors that it is compared with do.
  static const Buffer<std::uint64_t> buffer =
      to_device(Stream(Executor::open("omp")), std::vector<std::uint64_t>(count + ahead, 1));
  const std::uint64_t* const words = buffer.data();
  std::uint64_t total = 0;
  const double seconds = seconds_of([&] {
#pragma omp parallel for reduction(+ : total)
    for (Index i = 0; i < count / 2; i += line) {  // one word of each cache line, in two streams
      __builtin_prefetch(words + i + ahead);
      __builtin_prefetch(words + count / 2 + i + ahead);
      total += words[i] + words[count / 2 + i];
    }
  });
  require(total == count / line, "the bandwidth loop gave a wrong sum");
  return seconds * byte_count / (count * sizeof(std::uint64_t));
}

}  // namespace runnel::benchmarks
