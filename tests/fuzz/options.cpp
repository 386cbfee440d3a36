// Any words, one on each line, are a command whose numbers are in range, or bad usage.
#include <cmath>
#include <runnel/error.hpp>
#include <sstream>

#include "cli/arguments.hpp"
#include "fuzz/input_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace runnel;
  std::istringstream lines(std::string(data, data + size));
  std::vector<std::string> words;
  for (std::string line; std::getline(lines, line);) words.push_back(line.substr(0, line.find('\0')));
  try {
    const cli::Invocation invocation = cli::parse_arguments(words, "1");
    if (const auto* solve = std::get_if<cli::SolveArguments>(&invocation.command)) {
      test::require(solve->rtol >= 0 && std::isfinite(solve->rtol) && solve->restart >= 1 &&
                    solve->max_iterations >= 0);
      test::require(solve->poisson.value_or(1) >= 1 && !(solve->poisson && solve->file));
      test::require(solve->method == "auto" || solve->method == "cg" || solve->method == "bicgstab" ||
                    solve->method == "gmres");
    }
    if (const auto* timeline = std::get_if<cli::TimelineArguments>(&invocation.command)) {
      test::require(!timeline->files.empty() && timeline->from >= 0 && timeline->to.value_or(0) >= 0);
    }
    if (const auto* check = std::get_if<cli::CheckArguments>(&invocation.command))
      test::require(!check->program.empty());
  } catch (const InvalidArgument& error) {
    test::require(std::string_view(error.what()).ends_with("see runnel --help"));
  }
  return 0;
}
