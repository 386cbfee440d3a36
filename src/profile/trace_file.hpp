// Writes a trace as Chrome's JSON.
#pragma once

#include "files/output_file.hpp"
#include "profile/trace.hpp"

namespace runnel::profile {

/// The first and last lines are the object's own, and each line between is one event of process `rank`. Times count
/// from the last midnight, UTC, before `origin`, so that the traces of several processes line up.
void write_trace(const TraceData& data, int rank, Clock::time_point origin, files::OutputFile& file);

}  // namespace runnel::profile
