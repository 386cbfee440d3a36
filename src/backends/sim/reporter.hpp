// Words the reports, and delivers each once.
#pragma once

#include <list>
#include <optional>
#include <runnel/sim.hpp>
#include <set>
#include <string>
#include <vector>

#include "backends/sim/region.hpp"

namespace runnel::sim {

struct Party {
  const Actor& actor;
  bool writes;
};

struct Charge {
  Finding finding;
  const Region& region;
  const ByteSet& bytes;
  Party first;
  std::optional<Party> second = {};
};

class Reporter {
 public:
  void report(const Charge& charge);

  void add_collector(const Collector& collector);
  void remove_collector(const Collector& collector);
  std::vector<Report> reports_of(const Collector& collector) const;

  std::size_t printed_count() const noexcept { return audiences_.front().reports.size(); }

  /// Tells `runnel check`, through the file that RUNNEL_SIM_LOG names, that something has happened.
  static void log(const std::string& line);

 private:
  struct Audience {
    const Collector* collector = nullptr;  // null for standard error
    std::set<std::string> told = {};
    std::vector<Report> reports = {};
  };

  std::list<Audience> audiences_ = std::list<Audience>(1);
};

}  // namespace runnel::sim
