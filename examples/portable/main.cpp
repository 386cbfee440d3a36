// One executable that runs its own kernel on whichever executor is named: example-portable [omp|cuda|hip|sycl]
#include <iostream>

#include "smooth.hpp"

namespace rn = runnel;

int main(int argc, char** argv) {
  try {
    const rn::Stream stream(rn::Executor::open(argc > 1 ? argv[1] : "auto"));
    rn::Buffer<float> u = rn::to_device(stream, std::vector<float>{0, 0, 0, 8, 0, 0, 0});
    rn::Buffer<float> v(stream, u.size());
    for (int step = 0; step < 3; ++step) {
      smooth(stream, u, v);
      std::swap(u, v);
    }
    const std::vector<float> result = rn::to_host(stream, u);
    std::cout << "on " << stream.executor() << ":";
    for (const float value : result) std::cout << ' ' << value;
    std::cout << '\n';
    return result == std::vector<float>{1, 0, 3, 0, 3, 0, 1} ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return dynamic_cast<const rn::Unavailable*>(&error) != nullptr ? 3 : 1;
  }
}
