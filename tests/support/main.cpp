// Runs the tests, each under a time limit, also when many share one process.
#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <runnel/executor.hpp>

namespace {

class TimeLimit : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override { alarm(240); }
};

}  // namespace

int main(int argc, char** argv) {
  // With RUNNEL_TEST_NEEDS set to a backend that has no device here, the whole run is skipped.
  if (const char* needed = std::getenv("RUNNEL_TEST_NEEDS")) {
    if (const auto info = runnel::describe(runnel::parse<runnel::Backend>(needed)); !info.available) {
      std::printf("skipped: %s\n", info.reason.c_str());
      return 77;
    }
  }
  testing::InitGoogleMock(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(new TimeLimit);
  return RUN_ALL_TESTS();
}
