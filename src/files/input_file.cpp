#include "files/input_file.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <runnel/io/matrix_market.hpp>
#include <system_error>
#include <vector>

namespace runnel::files {

InputFile::InputFile(std::string path) : path_(std::move(path)), file_(gzopen(path_.c_str(), "rbe"), gzclose) {
  if (!file_) throw io::FileError(fmt::format("{}: cannot open: {}", path_, std::generic_category().message(errno)));
  gzbuffer(file_.get(), 1U << 17U);
}

std::size_t InputFile::read(std::span<char> to, long line) {
  const int count = gzread(file_.get(), to.data(), static_cast<unsigned>(to.size()));
  if (count > 0) return count;
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_OK) return 0;
  if (error == Z_ERRNO) {
    throw io::FileError(fmt::format("{}: cannot read: {}", path_, std::generic_category().message(errno)));
  }
  throw io::FileError(fmt::format("{}{}: the gzip data is {}", path_, line != 0 ? fmt::format(":{}", line) : "",
                                  error == Z_BUF_ERROR ? "truncated" : "damaged"));
}

std::string InputFile::read_all() {
  std::string text;
  std::vector<char> piece(std::size_t{1} << 16U);
  while (const std::size_t count = read(piece)) text.append(piece.data(), count);
  return text;
}

}  // namespace runnel::files
