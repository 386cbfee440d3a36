// The command when its surroundings or its input are against it.
#include <gmock/gmock.h>

#include "support/shell.hpp"

namespace runnel::test {
namespace {

using testing::HasSubstr;

class Hardship : public testing::Test, public Shell {
 public:
  Hardship() {
    scratch.write("old", "x.mtx");
    scratch.write(banner + "1 1 1\n1 1 2\n");
  }

  /// Nothing has been added or changed.
  void expect_untouched() const {
    EXPECT_EQ(contents_of(scratch.path("x.mtx")), "old");
    EXPECT_EQ(shell("LC_ALL=C ls -A").out, ".errors\n.out\na.mtx\nx.mtx\n");
  }

  const std::string banner = "%%MatrixMarket matrix coordinate real general\n";
};

TEST_F(Hardship, CtrlCSaysSoAndLeavesNothing) {
  // Opening the pipe returns when the command has opened it too.
  const Outcome outcome = shell("mkfifo p; TMPDIR=. env --default-signal=INT " + command +
                                "solve p --out x.mtx --trace t.json & exec 3>p; kill -INT $!; wait $!; echo $?; rm p");
  EXPECT_EQ(outcome.out, "130\n");
  EXPECT_EQ(outcome.errors, "\nrunnel: interrupted\n");
  expect_untouched();
}

TEST_F(Hardship, AWriteThatFailsHalfWayKeepsTheOldFile) {
  for (const char* output : {"--out x.mtx", "--out new.mtx.gz"}) {
    const Outcome outcome = shell("ulimit -f 1; " + command + "solve --poisson 20 " + output);
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.errors, HasSubstr(": cannot write: File too large"));
    expect_untouched();
  }
}

TEST_F(Hardship, AFullDiskIsNamed) {
  for (const char* output : {"--out /dev/full", "--trace /dev/full", ">/dev/full"}) {
    const Outcome outcome = run(std::string("solve a.mtx ") + output);
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.errors, HasSubstr("No space left on device"));
  }
}

TEST_F(Hardship, AClosedPipeIsNamed) {
  for (const char* arguments : {"solve a.mtx", "inspect a.mtx --out /dev/stdout"}) {
    const Outcome outcome = shell("bash -c \"exec 4> >(:); wait \\$!; " + command + arguments + " >&4\"");
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.errors, HasSubstr("Broken pipe"));
  }
}

TEST_F(Hardship, AGzipFileThatIsCutAnywhereIsRefused) {
  const Outcome outcome = shell("gzip <a.mtx >a.gz; for n in 2 12 40 -8 -1; do head -c $n a.gz | " + command +
                                "solve /dev/stdin --out x.mtx 2>&1; echo $?; done; rm a.gz");
  EXPECT_THAT(outcome.out, testing::MatchesRegex("(/dev/stdin:[0-9]: the gzip data is truncated\n2\n){5}"));
  expect_untouched();
}

TEST_F(Hardship, AFolderIsNoFile) {
  for (const char* arguments : {"solve .", "inspect .", "solve a.mtx --rhs .", "solve a.mtx --out .",
                                "solve a.mtx --trace .", "inspect a.mtx --out .", "timeline . --out x.mtx"}) {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.errors, testing::MatchesRegex("\\.: cannot [a-z]+: Is a directory\n"));
  }
  expect_untouched();
}

TEST_F(Hardship, PathsNeedNotBeAscii) {
  for (const std::string name : {"größe 行列", "\xe9t\xe9"}) {
    const Outcome outcome = shell("d='" + name + R"('; mkdir "$d"; cp a.mtx "$d/$d"; export LC_ALL=C; )" + command +
                                  R"(solve "$d/$d" --out "$d/x$d.gz" --trace "$d/t$d" && )" + command +
                                  R"(timeline "$d/t$d" --out "$d/$d.svg" && zcat "$d/x$d.gz")");
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr(name), testing::EndsWith("1 1\n1\n")));
    EXPECT_EQ(run("inspect '" + name + "/absent'").errors, name + "/absent: cannot open: No such file or directory\n");
  }
}

TEST_F(Hardship, AbsurdSizesAreRefusedWithinFourGigabytesAndASecondOfCpu) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer needs more address space";
#endif
  // OpenBLAS maps memory for each thread as it loads.
  const std::string capped = "ulimit -v 4000000; ulimit -t 1; export OMP_NUM_THREADS=2; ";
  const auto expect_refused = [&](const std::string& line, int status, const char* why) {
    const Outcome outcome = shell(capped + line);
    EXPECT_EQ(outcome.status, status) << line;
    EXPECT_THAT(outcome.errors, HasSubstr(why));
  };
  for (const auto& [sizes, why] : {std::pair{"1000000000000 1000000000000 1", "the number of rows"},
                                   {"9 9 1000000000000", "the file ends after 1 of"},
                                   {"2147483647 2147483647 1", "out of all proportion"}}) {
    scratch.write(banner + sizes + "\n1 1 1\n");
    for (const char* verb : {"solve", "inspect"}) expect_refused(command + verb + " a.mtx", 2, why);
  }
  scratch.write("%%MatrixMarket matrix array real general\n1000000 1000000\n1\n");
  expect_refused(command + "solve a.mtx", 2, "the file ends after 1 of");
  expect_refused(command + "solve --poisson 100000", 2, "is not from 1 to 1290");
  expect_refused(command + "solve --poisson 1290", 3, "runnel: ");
  expect_refused(command + "solve --poisson 400", 3, "runnel: ");
  expect_refused(command + "solve --poisson 60 --method gmres --restart 2000000000 --max-iterations 2000000000", 3,
                 "cannot allocate");
  expect_refused("tr '\\0' 1 </dev/zero | " + command + "solve /dev/stdin", 2, "the line is longer than 1 MiB");
  expect_refused(command + "timeline /dev/zero --out t.svg", 2, "/dev/zero:1: this is not JSON");
}

}  // namespace
}  // namespace runnel::test
