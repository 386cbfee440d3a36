// Each peer's CG runs in a process of its own, so that no two libraries share threads or symbols.
//
// Its argument is a file of the system. It prints "ready <seconds of set-up>", and then answers each line "<iterations>
// <rtol>" with "solved <seconds> <iterations> <b.x>" for Jacobi CG from x = 0.
#pragma once

#include <cstdint>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace runnel::benchmarks {

struct System {
  std::vector<int> offsets;
  std::vector<int> columns;
  std::vector<double> values;
  std::vector<double> b;

  int rows() const { return static_cast<int>(b.size()); }

  void save(const std::string& path) {
    std::ofstream file(path, std::ios::binary);
    each([&file](auto& array) {
      const std::uint64_t size = array.size();
      file.write(reinterpret_cast<const char*>(&size), sizeof size);
      file.write(reinterpret_cast<const char*>(array.data()), static_cast<std::streamsize>(size * sizeof array[0]));
    });
    if (!file.flush()) throw std::runtime_error("cannot write " + path);
  }

  static System load(const std::string& path) {
    System system;
    std::ifstream file(path, std::ios::binary);
    system.each([&file](auto& array) {
      std::uint64_t size = 0;
      file.read(reinterpret_cast<char*>(&size), sizeof size);
      array.resize(size);
      file.read(reinterpret_cast<char*>(array.data()), static_cast<std::streamsize>(size * sizeof array[0]));
    });
    if (!file) throw std::runtime_error("cannot read " + path);
    return system;
  }

 private:
  template <class Function>
  void each(const Function& function) {
    function(offsets);
    function(columns);
    function(values);
    function(b);
  }
};

struct Request {
  int iterations = 0;
  double rtol = 0;
};

struct Outcome {
  double seconds = 0;
  int iterations = 0;
  double energy = 0;  // b.x, by which the answers are compared
};

inline bool read_request(Request& request) { return static_cast<bool>(std::cin >> request.iterations >> request.rtol); }

inline void print_ready(double seconds) {
  std::printf("ready %g\n", seconds);
  std::fflush(stdout);
}

inline void print_outcome(const Outcome& outcome) {
  std::printf("solved %g %d %.17g\n", outcome.seconds, outcome.iterations, outcome.energy);
  std::fflush(stdout);
}

/// The whole of a peer's main(), given a function of the System.
inline int run_peer(int argc, char** argv, void (*serve)(System&)) {
  try {
    if (argc != 2) throw std::runtime_error("this program is run by bench-host");
    System system = System::load(argv[1]);
    serve(system);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

}  // namespace runnel::benchmarks
