// The subcommands, apart from the parsing of their arguments.
#pragma once

#include <optional>
#include <runnel/config.hpp>
#include <string>
#include <vector>

namespace runnel::cli {

enum ExitStatus { done = 0, not_converged = 1, bad_input = 2, resource_failure = 3, sim_found_errors = 66 };

struct InspectArguments {
  std::string file;
  std::optional<std::string> out;
};

struct SolveArguments {
  std::optional<std::string> file;
  std::optional<Index> poisson;
  std::optional<std::string> rhs;
  std::optional<std::string> out;
  std::optional<std::string> trace;
  std::string executor = "auto";
  std::string method = "auto";
  std::optional<std::string> precond;
  double rtol = 1e-8;
  Index max_iterations = 20000;
  int restart = 30;
};

struct TimelineArguments {
  std::vector<std::string> files;
  std::string out;
  double from = 0;  // in milliseconds since the first span
  std::optional<double> to;
};

ExitStatus run_bench(const std::string& executor_name, bool json);
ExitStatus run_info(bool json);
ExitStatus run_inspect(const InspectArguments& arguments, bool json);
ExitStatus run_solve(const SolveArguments& arguments, bool json);
ExitStatus run_timeline(const TimelineArguments& arguments, bool json);

/// Returns the program's own status if there is no report.
int run_check(const std::vector<std::string>& program, bool json);

}  // namespace runnel::cli
