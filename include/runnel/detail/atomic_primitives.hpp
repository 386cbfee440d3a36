// The atomic operations that the others are built from.
#pragma once

#include <atomic>
#include <runnel/config.hpp>
#include <type_traits>

namespace runnel::detail {
inline namespace RUNNEL_COMPILER {

template <class T>
using Bits = std::conditional_t<sizeof(T) == 4, unsigned int, unsigned long long>;

template <class T>
struct Atomic {
  static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                "runnel: atomics work on integers and floating-point numbers of 4 or 8 bytes");

  static T load(T* target) { return std::atomic_ref(*target).load(std::memory_order_relaxed); }
  static T add(T* target, T value) { return std::atomic_ref(*target).fetch_add(value, std::memory_order_relaxed); }
  static T compare_exchange(T* target, T expected, T desired) {
    std::atomic_ref(*target).compare_exchange_strong(expected, desired, std::memory_order_relaxed);
    return expected;
  }
};

/// Stores `value` as long as better(old, value) holds, and returns the last old value.
template <class T, class Better>
RUNNEL_FN T replace_while(T* target, T value, Better better) {
  T old = Atomic<T>::load(target);
  while (better(old, value)) {
    const T seen = Atomic<T>::compare_exchange(target, old, value);
    if (__builtin_bit_cast(Bits<T>, seen) == __builtin_bit_cast(Bits<T>, old)) break;
    old = seen;
  }
  return old;
}

}  // namespace RUNNEL_COMPILER
}  // namespace runnel::detail
