// LineReader: the lines of a plain or gzipped file.
#pragma once

#include <zlib.h>

#include <memory>
#include <optional>
#include <runnel/config.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::io {

class LineReader {
 public:
  explicit LineReader(std::string path);

  /// The next line, without its LF, CRLF or CR. It is valid until the next call.
  std::optional<std::string_view> next();

  const std::string& path() const noexcept { return path_; }
  Index line_number() const noexcept { return line_number_; }

  /// Throws FileError for the line last read, or for the one given.
  [[noreturn]] void fail(std::string_view problem) const;
  [[noreturn]] void fail_at(Index line, std::string_view problem) const;

 private:
  bool refill();

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::vector<char> buffer_;
  std::string_view unread_;
  Index line_number_ = 0;
  bool after_carriage_return_ = false;
};

}  // namespace runnel::io
