#include "backends/sim/source_line.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string_view>

#ifdef RUNNEL_BACKTRACE_HEADER
#include RUNNEL_BACKTRACE_HEADER
#endif

namespace runnel::sim {
namespace {

std::string look_up(const void* instruction) {
  const auto address = reinterpret_cast<std::uintptr_t>(instruction);
  std::string line;
#ifdef RUNNEL_BACKTRACE_HEADER
  const auto ignore = [](void* /*data*/, const char* /*message*/, int /*error*/) {};
  static backtrace_state* const state = backtrace_create_state(nullptr, 1, ignore, nullptr);
  // Inlined functions come innermost first, and the standard library's lines would not help.
  const auto take = [](void* found, std::uintptr_t /*address*/, const char* file, int number,
                       const char* /*function*/) {
    if (file == nullptr || std::string_view(file).find("/include/c++/") != std::string_view::npos) return 0;
    *static_cast<std::string*>(found) = fmt::format("{}:{}", std::filesystem::path(file).filename().string(), number);
    return 1;
  };
  if (state != nullptr) backtrace_pcinfo(state, address, take, ignore, &line);
#endif
  if (Dl_info file{}; line.empty() && dladdr(instruction, &file) != 0) {
    line = fmt::format("{}+{:#x}", std::filesystem::path(file.dli_fname).filename().string(),
                       address - reinterpret_cast<std::uintptr_t>(file.dli_fbase));
  }
  return line;
}

}  // namespace

std::string source_line_of(const void* instruction) {
  static auto& known = *new std::map<const void*, std::string>;
  const auto [place, is_new] = known.try_emplace(instruction);
  if (is_new) place->second = look_up(instruction);
  return place->second;
}

}  // namespace runnel::sim
