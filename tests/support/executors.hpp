// Runs a test on every executor that is present.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <runnel/runnel.hpp>
#include <sstream>
#include <string>
#include <vector>

namespace runnel::test {

/// The backends that RUNNEL_TEST_EXECUTORS lists, which must then be there; else all that are available.
inline std::vector<std::string> executor_names() {
  std::vector<std::string> names;
  if (const char* listed = std::getenv("RUNNEL_TEST_EXECUTORS")) {
    std::istringstream list(listed);
    for (std::string name; std::getline(list, name, ',');) names.push_back(name);
    return names;
  }
  for (const Backend backend :
       {Backend::reference, Backend::omp, Backend::sim, Backend::cuda, Backend::hip, Backend::sycl}) {
    if (device_count(backend) > 0) names.emplace_back(to_string(backend));
  }
  return names;
}

class OnExecutor : public testing::TestWithParam<std::string> {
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
