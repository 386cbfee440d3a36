// Rule 35: the log, the profile and the trace of a program that was not built for them, and the picture of a trace.
#include "support/executors.hpp"
#include "support/shell.hpp"

namespace runnel::test {
namespace {

using nlohmann::json;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::SizeIs;

class Tools : public testing::TestWithParam<std::string>, public Shell {
 public:
  Outcome watch(const std::string& variables, const std::string& arguments = "") const {
    Outcome outcome = shell("RUNNEL_EXECUTOR=" + GetParam() + " " + variables + " " + program("profiled") + arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    return outcome;
  }

  std::vector<json> events(const std::string& phase, const std::string& name = "") const {
    std::vector<json> found;
    const json trace = json::parse(contents_of(scratch.path("t.json")));
    for (const json& event : trace.at("traceEvents")) {
      if (event.at("ph") == phase && (name.empty() || event.at("name") == name)) found.push_back(event);
    }
    return found;
  }

  static double end_of(const json& span) { return span.at("ts").get<double>() + span.at("dur").get<double>(); }
};
RUNNEL_ON_EVERY_EXECUTOR(Tools);

TEST_P(Tools, R35_TheLogHasOneLineAnEvent) {
  EXPECT_EQ(watch("RUNNEL_LOG=0").errors, "");
  const std::string log = watch("RUNNEL_LOG=1").errors;
  EXPECT_THAT(log, ContainsRegex(R"(submitted +"long" on stream [0-9]+ "first" \(subject.cpp:[0-9]+\))"));
  EXPECT_THAT(log, HasSubstr("3000 bytes from device memory of " + GetParam() + ":0 to device memory"));
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) EXPECT_THAT(line, testing::StartsWith("runnel: "));
  EXPECT_THAT(shell("RUNNEL_LOG=perhaps " + program("profiled")).errors, HasSubstr("RUNNEL_LOG"));
}

TEST_P(Tools, R35_TheProfileHasEachLabelAndRegionTheCopiesThePoolAndTheLongestBlock) {
  const std::string table = watch("RUNNEL_PROFILE=1").errors;
  const auto column = [&table](const std::string& name, int number) {
    std::istringstream row(table.substr(table.find("\n  " + name + " ") + name.size() + 3));
    double value = -1;
    for (int k = 0; k <= number; ++k) row >> value;
    return value;
  };
  EXPECT_EQ(column("fill", 0), 3) << table;
  EXPECT_GE(column("long", 1), 200);
  EXPECT_GE(column("short", 3), 50);
  EXPECT_LT(column("short", 3), 200) << "its time in the queue was counted";
  EXPECT_GE(column("naps", 1), 249);
  EXPECT_THAT(table, HasSubstr("3000 host to device, 1000 device to host, 3000 device to device"));
  EXPECT_THAT(table, ContainsRegex("pool of " + GetParam() + ":0: peak 1678[0-9]+ bytes, [0-9] allocations, hit rate"));
  EXPECT_THAT(table, ContainsRegex("host blocked at[^\n]*\n  subject.cpp:[0-9]+ \\(synchronize\\)"));
}

TEST_P(Tools, R35_TheTraceHasSpansAtTheirRealTimesOnNamedTracks) {
  watch("RUNNEL_TRACE=t.json");
  std::map<json, std::string> tracks;
  for (const json& event : events("M", "thread_name")) tracks[event.at("tid")] = event.at("args").at("name");
  const json first = events("X", "long").at(0);
  const json second = events("X", "short").at(0);
  EXPECT_EQ(tracks[second["tid"]], "first");
  EXPECT_GE(first["dur"], 200000);
  EXPECT_GE(second["ts"], end_of(first) - 0.01);
  EXPECT_GE(second["dur"], 50000);
  EXPECT_LT(second["dur"], 200000) << "its time in the queue was counted";
  EXPECT_EQ(tracks[events("X", "synchronize").at(0)["tid"]], "host: main thread");
  EXPECT_GE(events("X", "naps").at(0)["dur"], 249000);

  // The graph's two launches lie between the tasks around them, also by a device's clock.
  const json last = events("X", "a \"b\" \\ <c> & \n\x01 \xef\xbf\xbd é").at(0);
  const std::vector<json> fills = events("X", "fill");
  ASSERT_THAT(fills, SizeIs(3));
  EXPECT_EQ(tracks[fills[2]["tid"]], "se\"cond <&>");
  EXPECT_GT(fills[2]["dur"], 10);
  EXPECT_GT(fills[1]["ts"], second["ts"]);
  EXPECT_LT(fills[1]["ts"], last["ts"].get<double>() + 25000);

  std::vector<std::size_t> live;
  for (const json& counter : events("C")) live.push_back(counter.at("args").at("live"));
  EXPECT_GE(std::ranges::max(live), (1U << 24U) + 6000);
}

TEST_P(Tools, R35_TheTraceHasAnArrowForEachKindOfWait) {
  watch("RUNNEL_TRACE=t.json");
  const auto has_arrow = [this](const char* kind, const json& from, const json& to) {
    return std::ranges::any_of(events("s", kind), [&](const json& start) {
      const auto ends_there = [&](const json& end) {
        return end["id"] == start["id"] && end["tid"] == to["tid"] && end["ts"] == to["ts"];
      };
      return start["tid"] == from["tid"] && from["ts"] <= start["ts"] && start["ts"] <= end_of(from) &&
             std::ranges::any_of(events("f", kind), ends_there);
    });
  };
  EXPECT_TRUE(has_arrow("access", events("X", "short").at(0), events("X", "copy").at(0)));
  EXPECT_TRUE(
      has_arrow("explicit", events("X", "fill").at(2), events("X", "a \"b\" \\ <c> & \n\x01 \xef\xbf\xbd é").at(0)));
}

TEST_P(Tools, R35_ATraceThatCannotBeWrittenIsSaidAtTheStart) {
  EXPECT_THAT(watch("RUNNEL_TRACE=no/t.json RUNNEL_LOG=1", "1").errors,
              ContainsRegex("^runnel: RUNNEL_TRACE: [^\n]*no/t.json: cannot create"));
  EXPECT_EQ(run("solve --poisson 3 --trace no/t.json").status, 2);
}

TEST_P(Tools, TheCommandTracesASolveAndDrawsIt) {
  const Outcome solve = run("solve --poisson 6 --json --trace t.json --executor " + GetParam());
  EXPECT_GE(events("X", "cg step").size(), solve.json().at("iterations"));
  EXPECT_GT(run("timeline t.json --out t.svg --json").json().at("spans"), 20);
}

class Traces : public testing::Test, public Shell {};

TEST_F(Traces, KeepToTheirLimit) {
  const auto kilobytes = [this](const char* variables) {
    const Outcome outcome = shell(variables + (" RUNNEL_PENDING_LIMIT=99 " + program("profiled")) + "200000");
    return std::pair(std::stol(outcome.out), outcome.errors);
  };
  const auto [limited, errors] = kilobytes("RUNNEL_TRACE=t.json RUNNEL_TRACE_LIMIT=1000");
  EXPECT_THAT(errors, HasSubstr("events are left out; see RUNNEL_TRACE_LIMIT"));
  EXPECT_LT(json::parse(contents_of(scratch.path("t.json")))["traceEvents"].size(), 1000);
  EXPECT_LT(limited + 10000, kilobytes("RUNNEL_TRACE=/dev/null RUNNEL_TRACE_LIMIT=9000000").first);
}

TEST_F(Traces, AreDrawnAsWellFormedSvgWithTheirLabelsAsText) {
  shell("RUNNEL_TRACE=t.json.gz " + program("profiled"));
  ASSERT_EQ(run("timeline t.json.gz --out t.svg").status, 0);
  const Outcome text = shell("xmllint --xpath 'string(/)' t.svg");
  EXPECT_EQ(text.status, 0) << text.errors;
  EXPECT_THAT(text.out, HasSubstr("se\"cond <&>"));
  EXPECT_THAT(text.out, HasSubstr("a \"b\" \\ <c> & "));
}

TEST_F(Traces, AreDrawnToScale) {
  scratch.write(R"([{"ph":"X","name":"a","ts":1000,"dur":200000},{"ph":"X","name":"b","ts":201000,"dur":50000}])",
                "t.json");
  run("timeline t.json --out t.svg");
  EXPECT_THAT(contents_of(scratch.path("t.svg")),
              ContainsRegex(R"(<rect x="810.0" y="31" width="160.0"[^>]*><title>b: 50 ms)"));
  EXPECT_EQ(run("timeline t.json --out t.svg --from 210 --json").json()["spans"], 1);
}

TEST_F(Traces, ThatAreBadAreRefusedWithTheCause) {
  const std::vector<std::pair<std::string, const char*>> cases{
      {"", "cut short"},
      {"{\"traceEvents\":[\n{\"ph\":", "t.json:2: the JSON is cut short"},
      {"%%MatrixMarket", "not JSON"},
      {R"({"converged":true})", "no \"traceEvents\""},
      {R"([{"ph":"X","ts":"soon","dur":1}])", "event 1 is not valid"},
      {R"([{"ph":"X","ts":1,"dur":-1}])", "\"dur\" is -1"},
      {"[]", "no spans"},
      {std::string(100000, '['), "nested too deeply"}};
  for (const auto& [text, cause] : cases) {
    scratch.write(text, "t.json");
    const Outcome outcome = run("timeline t.json --out t.svg");
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_THAT(outcome.errors, HasSubstr(cause));
    EXPECT_FALSE(std::filesystem::exists(scratch.path("t.svg")));
  }
}

}  // namespace
}  // namespace runnel::test
