// Changes to process-wide state that last for a scope, and checks that need a process of their own.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <runnel/options.hpp>
#include <string>
#include <thread>

namespace runnel::test {

/// Sets a variable, or unsets it for null.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { set(old_ ? old_->c_str() : nullptr); }

 private:
  void set(const char* value) const { value != nullptr ? setenv(name_, value, 1) : unsetenv(name_); }

  const char* name_;
  std::optional<std::string> old_;
};

class ScopedLimits {
 public:
  explicit ScopedLimits(const Limits& wanted) { set_limits(wanted); }
  ScopedLimits(const ScopedLimits&) = delete;
  ScopedLimits& operator=(const ScopedLimits&) = delete;
  ~ScopedLimits() { set_limits(old_); }

 private:
  Limits old_ = limits();
};

/// Runs the function in a new process, which then exits normally. Its expectations must hold, and its standard error
/// must match.
template <class Function>
void in_new_process(const Function& function, const testing::Matcher<const std::string&>& errors = testing::_) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&function] {
    function();
    const testing::TestResult& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int part = 0; part < result.total_part_count(); ++part)
      std::fputs(result.GetTestPartResult(part).message(), stderr);
    std::exit(testing::Test::HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), errors);
}

/// Collects standard error, which can be read while other threads still write to it.
class CapturedErrors {
 public:
  CapturedErrors() { dup2(file_, STDERR_FILENO); }
  CapturedErrors(const CapturedErrors&) = delete;
  CapturedErrors& operator=(const CapturedErrors&) = delete;
  ~CapturedErrors() {
    dup2(original_, STDERR_FILENO);
    close(original_);
    close(file_);
  }

  std::string text() const {
    std::string bytes(std::size_t{1} << 16U, '\0');
    bytes.resize(std::max<ssize_t>(pread(file_, bytes.data(), bytes.size(), 0), 0));
    return bytes;
  }

  void await(const std::string& wanted) const {
    while (text().find(wanted) == std::string::npos) std::this_thread::yield();
  }

 private:
  int original_ = dup(STDERR_FILENO);
  int file_ = memfd_create("errors", 0);
};

}  // namespace runnel::test
