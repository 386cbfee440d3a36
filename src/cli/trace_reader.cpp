#include "cli/trace_reader.hpp"

#include <fmt/core.h>

#include <cmath>
#include <runnel/io/matrix_market.hpp>

#include "cli/output.hpp"
#include "files/input_file.hpp"

namespace runnel::cli {

namespace {

constexpr int deepest_nesting = 64;
constexpr std::size_t largest_trace = std::size_t{1} << 30U;

double time_of(const Json& event, const char* key) {
  const auto time = event.at(key).get<double>();
  if (!(std::abs(time) < 1e18) || (time < 0 && key == std::string_view("dur"))) {
    throw std::out_of_range(fmt::format("\"{}\" is {}", key, time));
  }
  return time;
}

std::int64_t number_of(const Json& event, const char* key) {
  const Json number = event.value(key, Json(0));
  if (!number.is_number_integer()) throw std::out_of_range(fmt::format("\"{}\" is not a whole number", key));
  return number.get<std::int64_t>();
}

void add_event(const Json& event, Timeline& timeline) {
  const auto phase = event.at("ph").get<std::string>();
  const Timeline::TrackId track{number_of(event, "pid"), number_of(event, "tid")};
  const std::string name = event.value("name", "");
  if (phase == "X") {
    timeline.tracks[track].spans.push_back({time_of(event, "ts"), time_of(event, "dur"), name, event.value("cat", "")});
  } else if (phase == "s" || phase == "f") {
    auto& points = timeline.arrows[event.at("id").dump()].points;
    points.insert(phase == "s" ? points.begin() : points.end(), {track, time_of(event, "ts")});
  } else if (phase == "M" && name == "thread_name") {
    timeline.tracks[track].name = event.at("args").at("name").get<std::string>();
  } else if (phase == "M" && name == "process_name") {
    timeline.processes[track.first] = event.at("args").at("name").get<std::string>();
  }
}

}  // namespace

void read_trace(const std::string& path, Timeline& timeline) {
  const std::string text = files::InputFile(path).read_all(largest_trace);
  Index events = 0;
  int event_depth = -1;  // while in the list of events, which is the whole file or its "traceEvents"
  bool list_is_next = true;
  bool has_list = false;
  // Each event is taken as it ends, and not kept.
  const auto take = [&](int depth, Json::parse_event_t step, Json& value) {
    using Step = Json::parse_event_t;
    if (depth > deepest_nesting) throw io::FileError(fmt::format("{}: not a trace: it is nested too deeply", path));
    if (step == Step::key && depth == 1) list_is_next = value == "traceEvents";
    if (step == Step::array_start && depth <= 1 && list_is_next && event_depth < 0) {
      event_depth = depth + 1;
      has_list = true;
    }
    if (step == Step::array_end && depth + 1 == event_depth) event_depth = -1;
    if (step != Step::object_end || depth != event_depth) return true;
    ++events;
    add_event(value, timeline);
    return false;
  };
  try {
    std::ignore = Json::parse(text, take);
  } catch (const Json::parse_error& error) {
    const auto line =
        1 + std::count(text.begin(), text.begin() + static_cast<Index>(std::min(error.byte, text.size())), '\n');
    throw io::FileError(
        fmt::format("{}:{}: {}", path, line, error.byte > text.size() ? "the JSON is cut short" : "this is not JSON"));
  } catch (const Json::exception& error) {
    throw io::FileError(fmt::format("{}: event {} is not valid: {}", path, events, error.what()));
  } catch (const std::out_of_range& error) {
    throw io::FileError(fmt::format("{}: event {} is not valid: {}", path, events, error.what()));
  }
  if (!has_list) throw io::FileError(fmt::format("{}: not a trace: it has no \"traceEvents\"", path));
}

}  // namespace runnel::cli
