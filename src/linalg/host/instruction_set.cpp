#include "linalg/host/instruction_set.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <cstdlib>
#include <runnel/error.hpp>

namespace runnel::linalg {
namespace {

bool choose_avx2() {
  const char* wanted = std::getenv("RUNNEL_ISA");
  if (wanted != nullptr && strcasecmp(wanted, "baseline") == 0) return false;
  if (wanted != nullptr && *wanted != '\0' && strcasecmp(wanted, "auto") != 0) {
    throw InvalidArgument(fmt::format("RUNNEL_ISA: \"{}\" is not an instruction set; use auto or baseline", wanted));
  }
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

}  // namespace

bool use_avx2() {
  static const bool chosen = choose_avx2();
  return chosen;
}

}  // namespace runnel::linalg
