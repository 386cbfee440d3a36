// What an error means to the user of the command.
#pragma once

#include <exception>
#include <string>

#include "cli/commands.hpp"

namespace runnel::cli {

struct Failure {
  ExitStatus status = resource_failure;
  std::string message;  // a whole line
};

/// A failure that all ranks know of.
struct SharedFailure : std::exception {
  explicit SharedFailure(Failure known) : failure(std::move(known)) {}
  Failure failure;
};

Failure explain_failure(const std::exception_ptr& error);

}  // namespace runnel::cli
