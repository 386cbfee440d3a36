// SharedTrace: one trace file for all ranks.
#pragma once

#include <optional>
#include <string>

namespace runnel::cli {

/// Each rank's runtime writes a trace into a temporary folder, and rank 0 joins them.
class SharedTrace {
 public:
  /// Before any executor is opened. Without a path, it takes that of RUNNEL_TRACE, if any.
  explicit SharedTrace(std::optional<std::string> path);
  SharedTrace(const SharedTrace&) = delete;
  SharedTrace& operator=(const SharedTrace&) = delete;

  /// Waits for all queued work.
  ~SharedTrace();

  /// All ranks call this together, when they hold no stream or buffer.
  void write() const;

 private:
  std::string own_events() const;

  std::optional<std::string> path_;
  std::string folder_;
};

}  // namespace runnel::cli
