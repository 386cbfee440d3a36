#include "cli/output.hpp"

#include <fmt/core.h>

namespace runnel::cli {

void print_json(const Json& object) { fmt::print("{}\n", object.dump(2, ' ', false, Json::error_handler_t::replace)); }

void print_row(std::string_view name, std::string_view text) { fmt::print("{:<16}{}\n", name, text); }

void note(std::string_view text) { fmt::print(stderr, "runnel: {}\n", text); }

}  // namespace runnel::cli
