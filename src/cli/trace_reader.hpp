// Reads what a picture shows from a trace in Chrome's JSON.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace runnel::cli {

/// Times are in microseconds.
struct Timeline {
  using TrackId = std::pair<std::int64_t, std::int64_t>;  // process and thread

  struct Span {
    double start;
    double duration;
    std::string name;
    std::string category;
  };
  struct Track {
    std::string name;
    std::vector<Span> spans;
  };
  struct Point {
    TrackId track;
    double time;
  };
  struct Arrow {
    std::vector<Point> points;
  };

  std::map<TrackId, Track> tracks;
  std::map<std::int64_t, std::string> processes;
  std::map<std::string, Arrow> arrows;
};

/// Adds the events of a plain or gzipped file. Throws io::FileError.
void read_trace(const std::string& path, Timeline& timeline);

}  // namespace runnel::cli
