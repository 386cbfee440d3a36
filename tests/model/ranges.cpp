// The model of NVTX. Like the vendor's, it cannot fail, so it takes nothing from the heap.
#include <nvtx3/nvToolsExt.h>

#include <array>
#include <cstdio>

namespace {
thread_local std::array<std::array<char, 64>, 16> range_names;
thread_local std::size_t range_depth = 0;
}  // namespace

void nvtxRangePushA(const char* name) {
  auto& kept = range_names.at(range_depth++);
  std::snprintf(kept.data(), kept.size(), "%s", name);
}

void nvtxRangePop() { range_names.at(--range_depth).fill(0); }

std::vector<std::string> model::open_ranges() {
  std::vector<std::string> names(range_depth);
  for (std::size_t k = 0; k < range_depth; ++k) names[k] = range_names[k].data();
  return names;
}
