// The model of NVTX: it keeps each thread's open ranges.
#pragma once

#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace model {
std::vector<std::string> open_ranges();
}

// NOLINTBEGIN(readability-identifier-naming): the vendor's names
void nvtxRangePushA(const char* name);
void nvtxRangePop();
// NOLINTEND(readability-identifier-naming)
#pragma GCC visibility pop
