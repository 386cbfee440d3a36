// Runs the tests on every rank. One that fails on any rank ends the job, since the others may be waiting for it.
#include <gmock/gmock.h>
#include <mpi.h>
#include <unistd.h>

#include <string_view>

namespace {

class EndOnFailure : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override { alarm(120); }
  void OnTestEnd(const testing::TestInfo& test) override {
    if (!test.result()->Failed()) return;
    std::fflush(stdout);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  const bool single = argc > 1 && std::string_view(argv[1]) == "--thread-single";
  int level = 0;
  MPI_Init_thread(&argc, &argv, single ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &level);
  testing::UnitTest::GetInstance()->listeners().Append(new EndOnFailure);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return testing::UnitTest::GetInstance()->test_to_run_count() > 0 ? status : 1;
}
