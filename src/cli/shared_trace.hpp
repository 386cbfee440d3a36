// SharedTrace: one trace file for all ranks.
#pragma once

#include <optional>
#include <string>

namespace runnel::cli {

/// All ranks call this together. It is rank 0's --trace, or else its RUNNEL_TRACE, which a launcher may not pass on.
std::optional<std::string> agree_on_trace(const std::optional<std::string>& given);

/// Each rank's runtime writes a trace into a temporary folder, and rank 0 joins them.
class SharedTrace {
 public:
  /// Before any executor is opened. Without a path, it does nothing.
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
