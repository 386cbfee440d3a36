// Assembles -div grad u + u = 1 with linear triangles, an element to an item, and solves it. With no flux through the
// boundary, u is 1 everywhere. The stiffness also gives u = x the energy 4/3.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <runnel/linalg.hpp>
#include <vector>

namespace rn = runnel;
namespace la = runnel::linalg;

namespace {

struct Point {
  double x;
  double y;
};

struct Triangle {
  std::int32_t corner[3];
};

struct System {
  const rn::Index* offsets;
  const std::int32_t* columns;
  double* values;
  double* load;
};

RUNNEL_FN void add_element(rn::Index element, const Triangle* triangles, const Point* points, System system) {
  const auto& corner = triangles[element].corner;
  Point edge[3];  // opposite each corner
  for (int a = 0; a < 3; ++a) {
    const Point from = points[corner[(a + 1) % 3]];
    const Point to = points[corner[(a + 2) % 3]];
    edge[a] = {to.x - from.x, to.y - from.y};
  }
  const double area = (edge[0].x * edge[1].y - edge[0].y * edge[1].x) / 2;
  for (int a = 0; a < 3; ++a) {
    rn::atomic_add(system.load + corner[a], area / 3);
    for (int b = 0; b < 3; ++b) {
      rn::Index k = system.offsets[corner[a]];
      while (system.columns[k] != corner[b]) ++k;
      rn::atomic_add(system.values + k,
                     (edge[a].x * edge[b].x + edge[a].y * edge[b].y) / (4 * area) + area / (a == b ? 6 : 12));
    }
  }
}

}  // namespace

int main() try {
  constexpr int side = 25;
  std::vector<Point> points;
  std::vector<Triangle> triangles;
  for (int i = 0; i < side; ++i) {
    for (int j = 0; j < side; ++j) {
      const int p = i * side + j;
      points.push_back({j / (side - 1.0), i / (side - 1.0)});
      if (i + 1 == side || j + 1 == side) continue;
      triangles.push_back({{p, p + 1, p + side + 1}});
      triangles.push_back({{p, p + side + 1, p + side}});
    }
  }
  const rn::Index nodes = std::ssize(points);
  std::vector<la::Triplet<double>> pairs;
  for (const Triangle& triangle : triangles) {
    for (const int row : triangle.corner) {
      for (const int column : triangle.corner) pairs.push_back({row, column, 0.0});
    }
  }
  const la::HostCsr<double> pattern(nodes, nodes, pairs);

  const rn::Stream stream(rn::Executor::open());
  const auto offsets = rn::to_device(stream, pattern.row_offsets());
  const auto columns = rn::to_device(stream, pattern.column_indices());
  const auto values = rn::to_device(stream, pattern.values());
  const rn::Buffer<double> load(stream, nodes);
  rn::fill(stream, load, 0.0);
  rn::parallel_for(
      stream, "assemble", std::ssize(triangles),
      [] RUNNEL_FN(rn::Index element, const Triangle* mesh, const Point* at, System system) {
        add_element(element, mesh, at, system);
      },
      rn::read(rn::to_device(stream, triangles)), rn::read(rn::to_device(stream, points)),
      rn::bundle<System>(rn::read(offsets), rn::read(columns), rn::read_write(values), rn::read_write(load)));

  const la::HostCsr<double> matrix = pattern.with_values(rn::to_host(stream, values));
  const la::Csr<double> a(stream, matrix);
  const rn::Buffer<double> u(stream, nodes);
  rn::fill(stream, u, 0.0);
  const la::SolveResult result =
      la::solve(stream, a, la::Jacobi<double>(stream, matrix), load, u, {.method = la::Method::cg, .rtol = 1e-10});
  bool right = result.converged();
  for (const double value : rn::to_host(stream, u)) right = right && std::fabs(value - 1) < 1e-8;

  std::vector<double> abscissae;
  abscissae.reserve(points.size());
  for (const Point& point : points) abscissae.push_back(point.x);
  const rn::Buffer<double> x = rn::to_device(stream, abscissae);
  const rn::Buffer<double> product(stream, 1);
  a.apply(stream, x, u);
  la::dot(stream, x, u, product);
  const double energy = rn::to_host(stream, product)[0];
  std::printf("%d iterations; the energy is %.15g\n", static_cast<int>(result.iterations), energy);
  return right && std::fabs(energy - 4.0 / 3) < 1e-11 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
