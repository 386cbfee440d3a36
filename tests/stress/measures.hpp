// How large a stress test is, and what the process has taken.
#pragma once

#include <malloc.h>

#include <cstdlib>
#include <runnel/config.hpp>

#include "support/files.hpp"

extern "C" __attribute__((weak)) std::size_t
__sanitizer_get_current_allocated_bytes();  // NOLINT(*-reserved-identifier)

namespace runnel::test {

inline const bool is_sanitized = __sanitizer_get_current_allocated_bytes != nullptr;

/// `make stress` sets RUNNEL_TEST_STRESS.
inline Index scaled(Index quick, Index full) { return std::getenv("RUNNEL_TEST_STRESS") != nullptr ? full : quick; }

inline Index process_status(const std::string& key) {
  const std::string status = contents_of("/proc/self/status");
  return std::stol(status.substr(status.find(key + ":") + key.size() + 1));
}

inline Index peak_megabytes() { return process_status("VmHWM") / 1000; }

inline Index heap_bytes() {
  return static_cast<Index>(is_sanitized ? __sanitizer_get_current_allocated_bytes()
                                         : mallinfo2().uordblks + mallinfo2().hblkhd);
}

}  // namespace runnel::test
