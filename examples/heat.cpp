// The heat equation on a rod that two devices share, with the halo exchange overlapped with the interior.
//
//   RUNNEL_EXECUTOR=sim example-heat               no report
//   RUNNEL_EXECUTOR=sim example-heat --skip-wait   a race that other executors show only now and then
//   RUNNEL_TRACE=heat.json example-heat --large    a long rod and a slow link, to see the overlap
//
// The kernels take raw pointers, as in ported code, so only the waits order them.
#include <cmath>
#include <iostream>
#include <numeric>
#include <runnel/runnel.hpp>
#include <thread>

namespace rn = runnel;

namespace {

struct Settings {
  rn::Index cells = 298;  // on each device, between two ghost cells
  std::chrono::microseconds latency{0};
  bool skip_wait = false;
};

struct Part {
  Part(const rn::Executor& device, const std::string& side, rn::Index cells, double heat)
      : compute(device, {.name = "compute" + side}),
        halo(device, {.priority = rn::Priority::high, .name = "halo" + side}),
        now(compute, cells + 2),
        next(compute, cells + 2),
        mailbox(compute, 2, rn::Space::pinned) {
    rn::fill(compute, now, heat);
  }

  rn::Stream compute;
  rn::Stream halo;
  rn::Buffer<double> now;
  rn::Buffer<double> next;
  rn::Buffer<double> mailbox;
};

struct Diffuse {
  RUNNEL_FN void operator()(rn::Index k, rn::Index first, rn::Index stride, const double* u, double* v) const {
    const rn::Index i = first + k * stride;
    v[i] = u[i] + 0.25 * (u[i - 1] - 2 * u[i] + u[i + 1]);
  }
};

struct Pack {
  RUNNEL_FN void operator()(rn::Index side, rn::Index cells, const double* u, double* mailbox) const {
    mailbox[side] = u[side == 0 ? 1 : cells];
  }
};

struct Unpack {
  RUNNEL_FN void operator()(rn::Index side, rn::Index cells, const double* mailbox, double* u) const {
    u[side == 0 ? cells + 1 : 0] = mailbox[side];
  }
};

/// The rod is a ring, so each part has the other on both sides.
void step(Part (&parts)[2], const Settings& settings) {
  const rn::Index cells = settings.cells;
  for (const Part& part : parts) {
    if (!settings.skip_wait) part.halo.wait(part.compute);
    rn::parallel_for(part.halo, "pack", 2, Pack{}, cells, part.now.data(), part.mailbox.data());
    part.halo.enqueue("send", [latency = settings.latency] { std::this_thread::sleep_for(latency); });
    rn::parallel_for(part.compute, "interior", cells - 2, Diffuse{}, 2, 1, part.now.data(), part.next.data());
  }
  const rn::Event packed[2] = {parts[0].halo.record(), parts[1].halo.record()};
  for (const int k : {0, 1}) {
    parts[k].halo.wait(packed[1 - k]);
    rn::parallel_for(parts[k].halo, "unpack", 2, Unpack{}, cells, parts[1 - k].mailbox.data(), parts[k].now.data());
  }
  for (const int k : {0, 1}) {
    Part& part = parts[k];
    part.compute.wait(part.halo);
    rn::parallel_for(part.compute, "edges", 2, Diffuse{}, 1, cells - 1, part.now.data(), part.next.data());
    part.halo.wait(parts[1 - k].halo);  // the neighbour has emptied the mailbox
    std::swap(part.now, part.next);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::string_view option = argc > 1 ? argv[1] : "";
    const Settings settings = option == "--large" ? Settings{2000000, std::chrono::microseconds(800)}
                                                  : Settings{.skip_wait = option == "--skip-wait"};
    const rn::Index cells = settings.cells;
    const rn::Executor first = rn::Executor::open();
    const int next_device = (first.device_id() + 1) % rn::device_count(first.backend());
    const auto second = rn::Executor::open(std::string(to_string(first.backend())) + ":" + std::to_string(next_device));
    Part parts[2] = {Part(first, "", cells, 1), Part(second, "2", cells, 0)};
    for (int time = 0; time < 20; ++time) step(parts, settings);

    double total = 0;
    for (const Part& part : parts) {
      const std::vector<double> u = rn::to_host(part.compute, part.now.slice(1, cells));
      total += std::accumulate(u.begin(), u.end(), 0.0);
      part.halo.synchronize();
    }
    std::cout << "total heat " << total << " of " << cells << '\n';
    return std::abs(total / static_cast<double>(cells) - 1) < 1e-9 ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 3;
  }
}
