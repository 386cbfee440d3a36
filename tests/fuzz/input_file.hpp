// The fuzzer's bytes as a file.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>

namespace runnel::test {

inline void require(bool holds) {
  if (!holds) std::abort();
}

/// The path of a file in memory, which the next call rewrites.
inline std::string file_of(const std::uint8_t* data, std::size_t size) {
  static const int file = memfd_create("input", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == static_cast<ssize_t>(size));
  return "/proc/self/fd/" + std::to_string(file);
}

}  // namespace runnel::test
