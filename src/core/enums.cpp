#include <fmt/format.h>

#include <array>
#include <ostream>
#include <runnel/enums.hpp>
#include <runnel/error.hpp>
#include <runnel/logger.hpp>

#include "core/text.hpp"

namespace runnel {
namespace {

template <std::size_t Count>
struct Names {
  std::string_view kind;
  std::array<std::string_view, Count> values;
};

constexpr Names<6> names(Backend /*tag*/) { return {"backend", {"reference", "omp", "sim", "cuda", "hip", "sycl"}}; }
constexpr Names<3> names(Space /*tag*/) { return {"memory space", {"device", "pinned", "managed"}}; }
constexpr Names<3> names(Priority /*tag*/) { return {"priority", {"low", "medium", "high"}}; }
constexpr Names<3> names(JoinMode /*tag*/) { return {"join mode", {"destroy", "sync", "no_sync"}}; }
constexpr Names<3> names(StartMode /*tag*/) { return {"start mode", {"none", "lazy", "eager"}}; }
constexpr Names<4> names(StreamType /*tag*/) {
  return {"stream type", {"device_default", "nonblocking", "device_default_with_barrier", "nonblocking_with_barrier"}};
}

constexpr Names<24> names(LogEvent /*tag*/) {
  return {"log event", {"allocation", "free",    "copy",   "submitted",    "access",        "started",
                        "finished",   "failed",  "timing", "region_begin", "region_end",    "region_timing",
                        "create",     "destroy", "set_up", "type_change",  "device_choice", "duplicate",
                        "idle_query", "wait",    "fork",   "join",         "synchronize",   "handle_creation"}};
}

}  // namespace

template <class Enum>
std::string_view detail::EnumText<Enum>::to_string(Enum value) {
  const auto table = names(Enum{});
  const auto index = static_cast<std::size_t>(value);
  if (index >= table.values.size()) {
    throw InvalidArgument(fmt::format("{} is not a {}", static_cast<int>(value), table.kind));
  }
  return table.values[index];
}

template <class Enum>
Enum detail::EnumText<Enum>::parse(std::string_view name) {
  const auto table = names(Enum{});
  const std::string wanted = core::normalise(name);
  for (std::size_t index = 0; index < table.values.size(); ++index) {
    if (table.values[index] == wanted) return static_cast<Enum>(index);
  }
  throw InvalidArgument(
      fmt::format("\"{}\" is not a {}; use one of {}", name, table.kind, fmt::join(table.values, ", ")));
}

template <class Enum>
std::ostream& detail::EnumText<Enum>::print(std::ostream& out, Enum value) {
  return out << to_string(value);
}

template struct detail::EnumText<Backend>;
template struct detail::EnumText<Space>;
template struct detail::EnumText<Priority>;
template struct detail::EnumText<JoinMode>;
template struct detail::EnumText<StreamType>;
template struct detail::EnumText<StartMode>;
template struct detail::EnumText<LogEvent>;

}  // namespace runnel
