// runnel inspect
#include <fmt/core.h>

#include <runnel/io/matrix_market.hpp>

#include "cli/analysis.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/terminal.hpp"

namespace runnel::cli {
namespace {

struct Description {
  io::Header header;
  Index entries = 0;
  Index nonzeros = 0;
  Structure structure;
  Norms norms;
  Index shortest_row = 0;
  Index longest_row = 0;

  double mean_row() const {
    return static_cast<double>(entries) / static_cast<double>(std::max<Index>(header.rows, 1));
  }

  io::Symmetry symmetry() const {
    if (structure.hermitian && header.format.field == io::Field::complex) return io::Symmetry::hermitian;
    if (structure.symmetric) return io::Symmetry::symmetric;
    return structure.skew_symmetric ? io::Symmetry::skew_symmetric : io::Symmetry::general;
  }

  std::string banner() const {
    const io::Format& format = header.format;
    return fmt::format("{} {} {}", to_string(format.layout), to_string(format.field), to_string(format.symmetry));
  }
};

template <linalg::Scalar T>
Description inspect(io::MatrixMarketReader& reader, const InspectArguments& arguments) {
  const linalg::HostCsr<T> matrix = reader.read_matrix<T>(ProgressLine().for_reading());
  Description found{
      reader.header(),        matrix.entries(),   matrix.entries() - std::ranges::count(matrix.values(), T{}),
      find_structure(matrix), find_norms(matrix), matrix.entries()};
  for (Index row = 0; row < matrix.rows(); ++row) {
    const Index length = matrix.row_offsets()[row + 1] - matrix.row_offsets()[row];
    found.shortest_row = std::min(found.shortest_row, length);
    found.longest_row = std::max(found.longest_row, length);
  }
  if (arguments.out) io::write_matrix(*arguments.out, matrix);
  return found;
}

}  // namespace

ExitStatus run(const InspectArguments& arguments, bool json) {
  io::MatrixMarketReader reader(arguments.file);
  const Description found = reader.header().format.field == io::Field::complex
                                ? inspect<std::complex<double>>(reader, arguments)
                                : inspect<double>(reader, arguments);
  const Norms& norms = found.norms;
  if (json) {
    print_json({{"file", arguments.file},
                {"format", found.banner()},
                {"rows", found.header.rows},
                {"columns", found.header.columns},
                {"entries", found.entries},
                {"nonzeros", found.nonzeros},
                {"symmetry", to_string(found.symmetry())},
                {"frobenius_norm", norms.frobenius},
                {"one_norm", norms.one},
                {"infinity_norm", norms.infinity},
                {"largest_entry", norms.largest_entry},
                {"zero_diagonals", found.structure.zero_diagonals},
                {"min_row_length", found.shortest_row},
                {"mean_row_length", found.mean_row()},
                {"max_row_length", found.longest_row}});
    return done;
  }
  print_row("file", fmt::format("{} ({})", arguments.file, found.banner()));
  print_row("size", fmt::format("{} x {}", found.header.rows, found.header.columns));
  print_row("entries", fmt::format("{}, of which {} are zero", found.entries, found.entries - found.nonzeros));
  print_row("symmetry", to_string(found.symmetry()));
  print_row("norms", fmt::format("Frobenius {:.6g}, one {:.6g}, infinity {:.6g}, largest entry {:.6g}", norms.frobenius,
                                 norms.one, norms.infinity, norms.largest_entry));
  print_row("zero diagonals", fmt::format("{}", found.structure.zero_diagonals));
  print_row("row lengths",
            fmt::format("{} to {}, mean {:.1f}", found.shortest_row, found.longest_row, found.mean_row()));
  return done;
}

}  // namespace runnel::cli
