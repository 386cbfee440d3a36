// The heat equation on the unit square, by explicit steps. A sine mode decays by a known factor in each.
#include <cmath>
#include <cstdio>
#include <numbers>
#include <runnel/runnel.hpp>
#include <vector>

namespace rn = runnel;

namespace {

constexpr rn::Index n = 48;  // inner points along an edge
constexpr rn::Index width = n + 2;
constexpr double spacing = 1.0 / (n + 1);
constexpr double rate = 0.2;  // the time step over the square of the spacing

// Updates the inner points of rows [first, first + rows), and declares only the rows that this touches.
void step_rows(const rn::Stream& stream, const rn::Buffer<double>& from, const rn::Buffer<double>& to, rn::Index first,
               rn::Index rows) {
  rn::parallel_for(
      stream, "step", rn::Shape{rows, n},
      [] RUNNEL_FN(rn::Index i, rn::Index j, rn::Index top, const double* u, double* v) {
        const rn::Index k = (top + i) * width + j + 1;
        v[k] = u[k] + rate * (u[k - 1] + u[k + 1] + u[k - width] + u[k + width] - 4 * u[k]);
      },
      first, rn::read(from).only((first - 1) * width, (rows + 2) * width),
      rn::write(to).only(first * width, rows * width));
}

void step(const rn::Stream& stream, const rn::Buffer<double>& from, const rn::Buffer<double>& to) {
  std::vector<rn::Stream> halves = stream.fork(2);
  step_rows(halves[0], from, to, 1, n / 2);
  step_rows(halves[1], from, to, 1 + n / 2, n - n / 2);
  stream.join(halves);
}

}  // namespace

int main() try {
  const rn::Stream stream(rn::Executor::open(), {.name = "heat"});
  std::vector<double> mode(width * width, 0.0);
  for (rn::Index i = 1; i <= n; ++i) {
    for (rn::Index j = 1; j <= n; ++j) {
      mode[i * width + j] = std::sin(std::numbers::pi * spacing * static_cast<double>(i)) *
                            std::sin(std::numbers::pi * spacing * static_cast<double>(j));
    }
  }
  const rn::Buffer<double> start = rn::to_device(stream, mode);
  const rn::Buffer<double> u(stream, start.size());
  const rn::Buffer<double> v(stream, start.size());
  rn::copy(stream, start, u);
  rn::fill(stream, v, 0.0);

  const rn::Graph two_steps = rn::Graph::record(stream, [&] {
    step(stream, u, v);
    step(stream, v, u);
  });
  constexpr int steps = 60;
  rn::Timer timer(stream);
  {
    const rn::Region region(stream, "time loop");
    for (int k = 0; k < steps; k += 2) two_steps.launch(stream);
  }
  timer.stop();

  const double decay = std::pow(1 - 8 * rate * std::pow(std::sin(std::numbers::pi * spacing / 2), 2), steps);
  const rn::Buffer<double> worst(stream, 1);
  rn::parallel_reduce(
      stream, "error", u.size(), worst, 0.0, rn::Maximum{},
      [] RUNNEL_FN(rn::Index k, double factor, const double* first, const double* last) {
        return std::fabs(last[k] - factor * first[k]);
      },
      decay, rn::read(start), rn::read(u));
  const double error = rn::to_host(stream, worst)[0];
  std::printf("%d steps in %g s; the error is %g\n", steps, timer.elapsed().count(), error);
  return error < 1e-13 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
