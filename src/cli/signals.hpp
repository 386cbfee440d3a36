// What signals do to the command.
#pragma once

#include <string>

namespace runnel::cli {

/// Ctrl-C gets a message. A closed pipe and the limit on a file's size fail the write, which is then reported.
void handle_signals();

/// Names the one temporary file or empty folder to remove if a signal ends the process.
void remove_if_interrupted(const std::string& path);

}  // namespace runnel::cli
