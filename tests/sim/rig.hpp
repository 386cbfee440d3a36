// What the simulator's tests share. Their kernels use raw pointers, and so declare nothing.
#pragma once

#include <runnel/runnel.hpp>

#include "support/executors.hpp"

namespace runnel::test {

using sim::Finding;

inline void touch(const double* from) { [[maybe_unused]] const volatile double value = *from; }

inline void store(const Stream& stream, double* to, Index count, double value = 1, Label label = "store",
                  Where where = Where::current()) {
  parallel_for(stream, {label.text(), where}, count, [to, value](Index i) { to[i] = value; });
}

inline void load(const Stream& stream, const double* from, Index count, Label label = "load",
                 Where where = Where::current()) {
  parallel_for(stream, {label.text(), where}, count, [from](Index i) { touch(from + i); });
}

struct Rig {
  /// Zeros, with no work pending.
  Buffer<double> make(Index count, Space space = Space::device, Where where = Where::current()) const {
    Buffer<double> buffer(a, count, space, where);
    fill(a, buffer, 0.0);
    a.synchronize();
    return buffer;
  }

  void finish() const {
    for (const Stream& stream : {a, far, host}) stream.executor().synchronize();
  }

  Executor executor = Executor::open("sim:0");
  Stream a{executor, {.name = "a"}};
  Stream b{executor, {.name = "b"}};
  Stream c{executor, {.name = "c"}};
  Stream far{Executor::open("sim:1"), {.name = "far"}};
  Stream host{executor.master(), {.name = "host"}};
  Buffer<double> device = make(40);
  Buffer<double> pinned = make(40, Space::pinned);
  double* x = device.data();
  double* h = pinned.data();
};

/// The reports of program(rig).
template <class Program>
std::vector<sim::Report> reports_of(const Program& program) {
  const sim::Collector collector;
  {
    Rig rig;
    program(rig);
    rig.finish();
  }
  return collector.reports();
}

inline std::string text_of(const std::vector<sim::Report>& reports) {
  std::string text;
  for (const sim::Report& report : reports) text += report.text;
  return text;
}

}  // namespace runnel::test
