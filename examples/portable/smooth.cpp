// runnel_add_kernels() compiles this file once for each backend.
#include "smooth.hpp"

namespace rn = runnel;

namespace {

void queue_smooth(const rn::Stream& stream, rn::Buffer<const float> from, rn::Buffer<float> to) {
  rn::parallel_for(
      stream, "smooth", to.size(),
      [] RUNNEL_FN(rn::Index i, rn::Index n, const float* u, float* v) {
        v[i] = (u[(i + n - 1) % n] + u[(i + 1) % n]) / 2;
      },
      to.size(), rn::read(from), rn::write(to));
}

}  // namespace

RUNNEL_KERNELS(registry) { registry.add(smooth, queue_smooth); }
