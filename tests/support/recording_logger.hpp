// A logger that keeps what it hears, for a scope.
#pragma once

#include <deque>
#include <mutex>
#include <runnel/logger.hpp>
#include <string>
#include <vector>

namespace runnel::test {

class Heard {
 public:
  explicit Heard(const Executor& executor, LogMask mask = LogMask::all()) : executor_(executor) {
    add_logger(executor, store_, mask);
  }
  Heard(const Heard&) = delete;
  Heard& operator=(const Heard&) = delete;
  ~Heard() { remove_logger(executor_, store_); }  // NOLINT(bugprone-exception-escape): it was added

  std::vector<LogRecord> of(LogEvent event) const {
    const std::lock_guard guard(store_->mutex);
    std::vector<LogRecord> found;
    for (const LogRecord& record : store_->records) {
      if (record.event == event) found.push_back(record);
    }
    return found;
  }

  std::vector<std::string_view> labels(LogEvent event) const {
    std::vector<std::string_view> found;
    for (const LogRecord& record : of(event)) found.push_back(record.label);
    return found;
  }

 private:
  struct Store final : Logger {
    void log(const LogRecord& record) override {
      const std::lock_guard guard(mutex);
      LogRecord& kept = records.emplace_back(record);
      for (std::string_view* text : {&kept.label, &kept.detail, &kept.stream.name, &kept.other.name}) {
        *text = texts.emplace_back(*text);
      }
    }

    std::mutex mutex;
    std::vector<LogRecord> records;
    std::deque<std::string> texts;
  };

  Executor executor_;
  std::shared_ptr<Store> store_ = std::make_shared<Store>();
};

}  // namespace runnel::test
