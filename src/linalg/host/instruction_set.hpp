// Picks the widest instructions that this processor has, at run time.
#pragma once

#include <type_traits>

namespace runnel::linalg {

/// Whether AVX2 and FMA are there, and RUNNEL_ISA allows them. A bad value is InvalidArgument.
bool use_avx2();

#if defined(__x86_64__)
// Everything is inlined into this one function, so no shared inline function is ever compiled for AVX2.
template <class Function>
__attribute__((target("avx2,fma"), flatten)) auto call_with_avx2(const Function& function) {
  return function(std::integral_constant<int, 32>{});
}
#endif

template <class Function>
__attribute__((flatten)) auto call_with_baseline(const Function& function) {
  return function(std::integral_constant<int, 16>{});
}

/// Calls function(vector_bytes), compiled once for each instruction set.
template <class Function>
auto call_vectorised(const Function& function) {
#if defined(__x86_64__)
  if (use_avx2()) return call_with_avx2(function);
#endif
  return call_with_baseline(function);
}

}  // namespace runnel::linalg
