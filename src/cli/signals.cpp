#include "cli/signals.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <string_view>
#include <tuple>

namespace runnel::cli {
namespace {

std::atomic<const char*> leftover{nullptr};

void end_by(int number) {
  const int error = errno;  // the raised signal arrives only when this returns
  constexpr std::string_view message = "\nrunnel: interrupted\n";
  if (number == SIGINT) std::ignore = ::write(STDERR_FILENO, message.data(), message.size());
  if (const char* path = leftover; path != nullptr && unlink(path) != 0) rmdir(path);
  std::signal(number, SIG_DFL);  // so that a shell's loop stops too
  std::raise(number);
  errno = error;
}

/// A signal that the caller ignores, as nohup does, stays ignored.
void handle(int number, void (*handler)(int)) {
  if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
}

}  // namespace

void handle_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) handle(number, end_by);
  // Not SIG_IGN, which the program of `runnel check` would inherit.
  for (const int number : {SIGPIPE, SIGXFSZ}) handle(number, [](int /*number*/) {});
}

void remove_if_interrupted(const std::string& path) {
  static std::array<char, PATH_MAX> kept{};
  path.copy(kept.data(), kept.size() - 1);
  leftover = kept.data();
}

}  // namespace runnel::cli
