// The model of NVTX: it keeps each thread's open ranges.
#pragma once

#include <string>
#include <vector>

namespace model {
__attribute__((visibility("default"))) std::vector<std::string>& open_ranges();
}

// NOLINTBEGIN(readability-identifier-naming): the vendor's names
inline void nvtxRangePushA(const char* name) { model::open_ranges().emplace_back(name); }
inline void nvtxRangePop() { model::open_ranges().pop_back(); }
// NOLINTEND(readability-identifier-naming)
