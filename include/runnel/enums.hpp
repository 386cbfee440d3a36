// The runtime's enumerations, and their names.
#pragma once

#include <iosfwd>
#include <runnel/config.hpp>
#include <string_view>

namespace runnel {

/// `reference` is a plain loop on one thread, `omp` the host's team, and `sim` a simulated GPU that finds missing
/// waits.
enum class Backend { reference, omp, sim, cuda, hip, sycl };

/// Where memory lives. The host can touch `pinned` and `managed` memory. On `reference` and `omp` all three are the
/// same.
enum class Space { device, pinned, managed };

/// A hint for choosing among work that is ready; never an order.
enum class Priority { low, medium, high };

/// What Stream::join does besides waiting: empty the list, make each listed stream wait in turn, or nothing.
enum class JoinMode { destroy, sync, no_sync };

/// All `device_default` streams of a device are one queue. With a barrier, each call that submits work also
/// synchronizes the stream.
enum class StreamType { device_default, nonblocking, device_default_with_barrier, nonblocking_with_barrier };

/// When a backend starts: never, on its own first use, or on the first use of any backend.
enum class StartMode { none, lazy, eager };

/// Whether the backend is made for GPUs, so that the host cannot touch its `device` memory.
constexpr bool is_gpu(Backend backend) {
  return backend == Backend::cuda || backend == Backend::hip || backend == Backend::sycl;
}

namespace detail {

template <class Enum>
inline constexpr bool is_named = false;
template <>
inline constexpr bool is_named<Backend> = true;
template <>
inline constexpr bool is_named<Space> = true;
template <>
inline constexpr bool is_named<Priority> = true;
template <>
inline constexpr bool is_named<JoinMode> = true;
template <>
inline constexpr bool is_named<StreamType> = true;
template <>
inline constexpr bool is_named<StartMode> = true;

template <class Enum>
concept NamedEnum = is_named<Enum>;

// Unconstrained, since compilers disagree on how to spell a constraint in a symbol's name.
template <class Enum>
struct RUNNEL_API EnumText {
  static std::string_view to_string(Enum value);
  static Enum parse(std::string_view name);
  static std::ostream& print(std::ostream& out, Enum value);
};

}  // namespace detail

/// The enumerator's name, as it is spelled above.
template <detail::NamedEnum Enum>
std::string_view to_string(Enum value) {
  return detail::EnumText<Enum>::to_string(value);
}

/// The enumerator of that name, ignoring case and surrounding spaces. InvalidArgument lists the right names.
template <detail::NamedEnum Enum>
Enum parse(std::string_view name) {
  return detail::EnumText<Enum>::parse(name);
}

/// Prints to_string(value).
template <detail::NamedEnum Enum>
std::ostream& operator<<(std::ostream& out, Enum value) {
  return detail::EnumText<Enum>::print(out, value);
}

}  // namespace runnel
