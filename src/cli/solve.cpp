// runnel solve
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <runnel/linalg.hpp>
#include <system_error>
#include <utility>

#include "cli/analysis.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/solve_report.hpp"
#include "cli/terminal.hpp"

namespace runnel::cli {
namespace {

using linalg::Method;

class Stopwatch {
 public:
  /// The seconds since the last call.
  double lap() {
    const auto start = std::exchange(start_, std::chrono::steady_clock::now());
    return std::chrono::duration<double>(start_ - start).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// The files, with their headers read and checked against each other.
struct Inputs {
  explicit Inputs(const SolveArguments& arguments) {
    if (arguments.file) matrix.emplace(*arguments.file);
    if (matrix && matrix->header().rows != matrix->header().columns) {
      throw io::FileError(fmt::format("{}: the matrix is {} x {}; solve needs a square one", *arguments.file,
                                      matrix->header().rows, matrix->header().columns));
    }
    if (arguments.rhs) rhs.emplace(*arguments.rhs);
  }

  bool is_complex() const {
    const auto has_complex = [](const auto& file) { return file && file->header().format.field == io::Field::complex; };
    return has_complex(matrix) || has_complex(rhs);
  }

  std::optional<io::MatrixMarketReader> matrix;
  std::optional<io::MatrixMarketReader> rhs;
};

/// Finds the usual mistakes before a long solve, and not after it.
void check_output(const std::string& path) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  const std::filesystem::path tested =
      exists(status) ? path : (std::filesystem::path(path).parent_path() / ".").string();
  if (!is_directory(status) && access(tested.c_str(), W_OK) == 0) return;
  throw io::FileError(fmt::format("{}: cannot create: {}", path,
                                  std::generic_category().message(is_directory(status) ? EISDIR : errno)));
}

template <linalg::Scalar T>
std::pair<Method, std::string> choose_method(const SolveArguments& arguments, const linalg::HostCsr<T>& matrix) {
  for (const Method method : {Method::cg, Method::bicgstab, Method::gmres}) {
    if (arguments.method == to_string(method)) return {method, "it was asked for"};
  }
  if (arguments.poisson) return {Method::cg, "the Laplacian is symmetric positive definite"};
  const Structure structure = find_structure(matrix);
  const char* symmetry = std::is_floating_point_v<T> ? "symmetric" : "hermitian";
  if (!structure.hermitian) return {Method::bicgstab, fmt::format("the matrix is not {}", symmetry)};
  if (!structure.definite_diagonal) return {Method::gmres, fmt::format("the matrix is {} but not definite", symmetry)};
  return {Method::cg, fmt::format("the matrix is {} and its diagonal has one sign", symmetry)};
}

template <linalg::Scalar T>
std::optional<linalg::Jacobi<T>> make_jacobi(const Stream& stream, const linalg::HostCsr<T>& matrix,
                                             const SolveArguments& arguments) {
  if (arguments.precond == "none") return std::nullopt;
  try {
    return linalg::Jacobi<T>(stream, matrix);
  } catch (const linalg::ZeroDiagonal& error) {
    if (arguments.precond) {
      throw io::FileError(fmt::format("{}: {}; use --precond none", arguments.file.value_or("runnel"), error.what()));
    }
    note(fmt::format("{}; going on without a preconditioner", error.what()));
    return std::nullopt;
  }
}

template <linalg::Scalar T>
struct System {
  Stream stream;
  linalg::Csr<T> a;
  std::optional<linalg::Jacobi<T>> jacobi;
  Buffer<T> b;
  Buffer<T> x;

  linalg::SolveResult solve(linalg::SolveOptions options) const {
    ProgressLine line;
    options.progress = [&line, method = options.method](Index iterations, double residual) {
      if (line.due())
        line.show(fmt::format("{}: iteration {}, residual {:.2e}", to_string(method), iterations, residual));
    };
    return jacobi ? linalg::solve(stream, a, *jacobi, b, x, options) : linalg::solve(stream, a, b, x, options);
  }
};

template <linalg::Scalar T>
System<T> set_up(const SolveArguments& arguments, Inputs& inputs, SolveReport& report) {
  Stopwatch stopwatch;
  const linalg::HostCsr<T> matrix = inputs.matrix ? inputs.matrix->read_matrix<T>(ProgressLine().for_reading())
                                                  : linalg::poisson<T>(arguments.poisson.value_or(0));
  const std::vector<T> rhs = inputs.rhs ? inputs.rhs->read_vector<T>(ProgressLine().for_reading()) : std::vector<T>{};
  if (arguments.rhs && std::ssize(rhs) != matrix.rows()) {
    throw io::FileError(fmt::format("{}: the vector has {} entries, but the matrix has {} rows", *arguments.rhs,
                                    rhs.size(), matrix.rows()));
  }
  report.rows = matrix.rows();
  report.entries = matrix.entries();
  report.read_seconds = stopwatch.lap();

  std::tie(report.method, report.method_reason) = choose_method(arguments, matrix);
  const Stream stream(report.executor, {.name = "solve"});
  System<T> system{stream, linalg::Csr<T>(stream, matrix), make_jacobi(stream, matrix, arguments),
                   inputs.rhs ? to_device(stream, rhs) : Buffer<T>(stream, matrix.rows()),
                   Buffer<T>(stream, matrix.rows())};
  if (!inputs.rhs) {
    fill(stream, system.x, T{1});
    system.a.apply(stream, system.x, system.b);
  }
  fill(stream, system.x, T{});
  stream.synchronize();
  report.jacobi = system.jacobi.has_value();
  report.setup_seconds = stopwatch.lap();
  return system;
}

template <linalg::Scalar T>
void solve(const SolveArguments& arguments, Inputs& inputs, SolveReport& report) {
  const System<T> system = set_up<T>(arguments, inputs, report);
  Stopwatch stopwatch;
  linalg::SolveOptions options{.method = report.method,
                               .rtol = arguments.rtol,
                               .max_iterations = arguments.max_iterations,
                               .restart = arguments.restart};
  linalg::SolveResult& result = report.result = system.solve(options);

  // A matrix's structure cannot show that CG or BiCGSTAB will break down on it.
  const bool broke = result.status == linalg::Status::breakdown || result.status == linalg::Status::not_finite;
  if (broke && arguments.method == "auto" && report.method != Method::gmres) {
    report.method_reason =
        fmt::format("{} broke down after {} iterations", to_string(report.method), result.iterations);
    options.method = report.method = Method::gmres;
    options.max_iterations -= result.iterations;
    const linalg::SolveResult first = std::exchange(result, system.solve(options));
    result.iterations += first.iterations;
    result.history.insert(result.history.begin(), first.history.begin(), first.history.end() - 1);
  }
  report.solve_seconds = stopwatch.lap();
  if (arguments.out) io::write_vector(*arguments.out, to_host(system.stream, system.x));
}

}  // namespace

ExitStatus run_solve(const SolveArguments& arguments, bool json) {
  if (!arguments.file && !arguments.poisson)
    throw InvalidArgument("solve needs a file or --poisson N; see runnel solve --help");
  if (arguments.out) check_output(*arguments.out);
  if (arguments.trace) {
    check_output(*arguments.trace);
    setenv("RUNNEL_TRACE", arguments.trace->c_str(), 1);
  }
  SolveReport report;
  report.executor = Executor::open(arguments.executor);
  Inputs inputs(arguments);
  report.source =
      arguments.poisson ? fmt::format("Poisson {0} x {0} x {0}", *arguments.poisson) : arguments.file.value_or("");
  report.rtol = arguments.rtol;
  report.complex = inputs.is_complex();
  if (report.complex) {
    solve<std::complex<double>>(arguments, inputs, report);
  } else {
    solve<double>(arguments, inputs, report);
  }
  print_report(report, json);
  return report.result.converged() ? done : not_converged;
}

}  // namespace runnel::cli
