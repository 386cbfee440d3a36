// Tokens: the words and numbers of one line. A token is read whole or refused, whatever the locale.
#pragma once

#include <string>
#include <string_view>

#include "io/line_reader.hpp"

namespace runnel::io {

/// A `%` ends the line. `what` names the token in a message, as in "the row index".
class Tokens {
 public:
  Tokens(const LineReader& source, std::string_view line) noexcept : source_(source), rest_(line) {}

  bool at_end() noexcept;
  std::string_view word(const char* what);
  Index integer(const char* what, Index least, Index most);

  /// A finite number, which may have a leading `+` and Fortran's `D` exponent.
  double real(const char* what);

  void expect_end(const char* after);

 private:
  double unusual_real(const char* what);

  const LineReader& source_;
  std::string_view rest_;
};

/// The text in quotes, shortened, with unprintable bytes as escapes.
std::string quote(std::string_view text);

std::string lower_case(std::string_view text);

}  // namespace runnel::io
