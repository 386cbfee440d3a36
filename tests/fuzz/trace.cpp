// Any bytes are drawn, or are bad input.
#include <runnel/error.hpp>

#include "cli/commands.hpp"
#include "fuzz/input_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace runnel;
  try {
    test::require(cli::run(cli::TimelineArguments{{test::file_of(data, size)}, "/dev/null", 0, {}}, false) ==
                  cli::done);
  } catch (const InvalidArgument& error) {
    test::require(*error.what() != '\0');
  }
  return 0;
}
