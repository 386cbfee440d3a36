#include "core/module.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>
#include <runnel/error.hpp>
#include <sstream>
#include <vector>

#include "backend_api/module.hpp"
#include "core/options.hpp"

namespace runnel::core {
namespace {

std::filesystem::path folder_of_this_library() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&start_module), &info);
  std::error_code ignored;
  return std::filesystem::absolute(info.dli_fname, ignored).parent_path();
}

// Found at load, because the name may be relative to a working directory that the program later leaves.
const std::filesystem::path& own_folder = *new std::filesystem::path(folder_of_this_library());

std::vector<std::string> module_folders() {
  std::vector<std::string> folders;
  std::istringstream list(variable("RUNNEL_MODULE_PATH").value_or(""));
  for (std::string folder; std::getline(list, folder, ':');) {
    if (folder.empty()) continue;
    if (folder.front() != '/') throw Unavailable(fmt::format("RUNNEL_MODULE_PATH: \"{}\" is not absolute", folder));
    folders.push_back(folder);
  }
  folders.push_back(own_folder);
  return folders;
}

}  // namespace

std::unique_ptr<backend::Provider> start_module(Backend backend) {
  const std::string name = fmt::format("librunnel-{}.so", to_string(backend));
  const std::vector<std::string> folders = module_folders();
  for (const std::string& folder : folders) {
    const std::string path = fmt::format("{}/{}", folder, name);
    if (std::error_code ignored; !std::filesystem::exists(path, ignored)) continue;
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (library == nullptr) throw Unavailable(fmt::format("cannot load {}: {}", name, dlerror()));
    void* entry = dlsym(library, backend::module_entry_name);
    if (entry == nullptr) throw Unavailable(fmt::format("{} was built for another version of Runnel", path));
    return std::unique_ptr<backend::Provider>(reinterpret_cast<decltype(&runnel_start_backend_1)>(entry)());
  }
  throw Unavailable(fmt::format("this build has no {} (looked in {})", name, fmt::join(folders, ", ")));
}

}  // namespace runnel::core
