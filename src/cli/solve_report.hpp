// What `runnel solve` prints.
#pragma once

#include <runnel/linalg/solve.hpp>
#include <string>

namespace runnel::cli {

struct SolveReport {
  std::string source;
  Index rows = 0;
  std::vector<Index> rows_per_rank;
  Index entries = 0;
  bool complex = false;
  Executor executor;
  linalg::Method method = linalg::Method::cg;
  std::string method_reason;
  bool jacobi = false;
  double rtol = 0;
  linalg::SolveResult result;
  double read_seconds = 0;
  double setup_seconds = 0;
  double solve_seconds = 0;
};

void print_report(const SolveReport& report, bool json);

}  // namespace runnel::cli
