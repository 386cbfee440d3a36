// A user's program, built against an install.
#include <runnel/linalg.hpp>

int main() {
  namespace rn = runnel;
  const rn::Stream stream(rn::Executor::open("omp"));
  const rn::Buffer<double> x(stream, 4);
  const rn::Buffer<double> norm(stream, 1);
  rn::parallel_for(stream, "set", 4, [](rn::Index i, double* to) { to[i] = 3; }, rn::write(x));
  rn::linalg::norm2(stream, x, norm);
  return rn::to_host(stream, norm)[0] == 6 ? 0 : 1;
}
