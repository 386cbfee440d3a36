#include "cli/shared_trace.hpp"

#include <cstdlib>
#include <filesystem>
#include <runnel/shutdown.hpp>
#include <system_error>

#include "cli/sharing.hpp"
#include "files/input_file.hpp"
#include "files/output_file.hpp"

namespace runnel::cli {

SharedTrace::SharedTrace(std::optional<std::string> path) : path_(std::move(path)) {
  if (const char* wanted = std::getenv("RUNNEL_TRACE"); !path_ && wanted != nullptr && *wanted != '\0') path_ = wanted;
  if (!path_) return;
  if (ranks::own() == 0) files::check_output(*path_);
  std::string folder = std::filesystem::temp_directory_path() / "runnel-trace-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot create " + folder);
  folder_ = folder;
  setenv("RUNNEL_TRACE", (folder_ + "/trace.json").c_str(), 1);
}

SharedTrace::~SharedTrace() {
  if (folder_.empty()) return;
  try {
    shutdown();  // or the runtime would write into the folder once it is gone
    std::filesystem::remove_all(folder_);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "runnel: %s\n", error.what());
  }
}

std::string SharedTrace::own_events() const {
  shutdown();  // which has the trace written
  const std::filesystem::directory_iterator file(folder_);
  if (file == std::filesystem::directory_iterator()) throw Error("no trace was made for " + *path_);
  const std::string text = files::InputFile(file->path()).read_all(std::string::npos);
  const std::size_t first = text.find('\n');
  return text.substr(first, text.rfind("\n]") - first);
}

void SharedTrace::write() const {
  if (!path_) return;
  std::string events;
  together([&] { events = (ranks::own() == 0 ? R"({"displayTimeUnit":"ns","traceEvents":[)" : ",") + own_events(); });
  const std::vector<char> all = gather(std::vector(events.begin(), events.end()));
  together([&] {
    if (ranks::own() != 0) return;
    files::OutputFile file(*path_);
    file.write({all.data(), all.size()});
    file.write("\n]}\n");
    file.commit();
  });
}

}  // namespace runnel::cli
