// Runs a test on every executor under test.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <runnel/runnel.hpp>
#include <sstream>
#include <string>
#include <vector>

namespace runnel::test {

/// The backends that RUNNEL_TEST_EXECUTORS lists; by default, the host's.
inline std::vector<std::string> executor_names() {
  const char* listed = std::getenv("RUNNEL_TEST_EXECUTORS");
  std::istringstream list(listed != nullptr ? listed : "reference,omp");
  std::vector<std::string> names;
  for (std::string name; std::getline(list, name, ',');) names.push_back(name);
  return names;
}

class OnExecutor : public testing::TestWithParam<std::string> {
 public:
  OnExecutor() = default;
  OnExecutor(const OnExecutor&) = delete;
  OnExecutor& operator=(const OnExecutor&) = delete;

  /// On `sim`, every test must also get just the reports that it expects.
  ~OnExecutor() override {
    std::vector<sim::Finding> findings;
    std::string text;
    for (const sim::Report& report : collector_.reports()) {
      findings.push_back(report.finding);
      text += report.text;
    }
    EXPECT_TRUE(findings == expected_findings_) << text;
  }

  void expect_on_sim(sim::Finding finding) {
    if (executor.backend() == Backend::sim) expected_findings_.push_back(finding);
  }

 private:
  sim::Collector collector_;
  std::vector<sim::Finding> expected_findings_;

 public:
  Executor executor = Executor::open(GetParam());
  Stream stream{executor, {.name = "main"}};
};

/// Matches a callable that throws that type with that text in its message.
template <class Exception>
auto throws(const std::string& text) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(text));
}

}  // namespace runnel::test

#define RUNNEL_ON_EVERY_EXECUTOR(Suite)                                                  \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(runnel::test::executor_names()), \
                           [](const auto& parameter) { return parameter.param; })
