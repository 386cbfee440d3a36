#include "linalg/host/instruction_set.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <runnel/error.hpp>

namespace runnel::linalg {
namespace {

InstructionSet widest_present() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq")) return InstructionSet::avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return InstructionSet::avx2;
#endif
  return InstructionSet::baseline;
}

InstructionSet widest_allowed() {
  const char* wanted = std::getenv("RUNNEL_ISA");
  if (wanted == nullptr || *wanted == '\0' || strcasecmp(wanted, "auto") == 0) return InstructionSet::avx512;
  if (strcasecmp(wanted, "avx2") == 0) return InstructionSet::avx2;
  if (strcasecmp(wanted, "baseline") == 0) return InstructionSet::baseline;
  throw InvalidArgument(
      fmt::format("RUNNEL_ISA: \"{}\" is not an instruction set; use auto, avx2 or baseline", wanted));
}

}  // namespace

InstructionSet instruction_set() {
  static const InstructionSet chosen = std::min(widest_present(), widest_allowed());
  return chosen;
}

}  // namespace runnel::linalg
