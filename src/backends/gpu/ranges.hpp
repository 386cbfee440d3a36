// Named ranges for Nsight and rocprof. Without such a tool they cost a test of a pointer.
#pragma once

#include <array>
#include <string_view>

#if !defined(RUNNEL_GPU_IS_HIP)
#include <nvtx3/nvToolsExt.h>
#elif defined(RUNNEL_HAS_ROCTX)
#include <roctracer/roctx.h>
#endif

namespace runnel::gpu {

inline void push_range(std::string_view name) noexcept {
  std::array<char, 256> text;
  text[name.copy(text.data(), text.size() - 1)] = '\0';
#if !defined(RUNNEL_GPU_IS_HIP)
  nvtxRangePushA(text.data());
#elif defined(RUNNEL_HAS_ROCTX)
  roctxRangePushA(text.data());
#endif
}

inline void pop_range() noexcept {
#if !defined(RUNNEL_GPU_IS_HIP)
  nvtxRangePop();
#elif defined(RUNNEL_HAS_ROCTX)
  roctxRangePop();
#endif
}

}  // namespace runnel::gpu
