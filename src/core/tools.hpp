// Loads the loggers that RUNNEL_LOG, RUNNEL_PROFILE and RUNNEL_TRACE switch on. Call these without the runtime's lock.
#pragma once

#include <runnel/executor.hpp>

namespace runnel::core {

/// Reads the variables, once. A bad value is InvalidArgument.
void load_tools();

/// Adds them to an executor that has just been made.
void attach_tools(const Executor& executor);

/// Has them write what they have heard.
void flush_tools() noexcept;

}  // namespace runnel::core
