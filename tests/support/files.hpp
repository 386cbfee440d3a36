// Files for tests: scratch ones, and the public matrices.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace runnel::test {

inline std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

/// A folder that lasts for the scope.
class Scratch {
 public:
  Scratch() : folder_(testing::TempDir() + "runnel-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make " + folder_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }

  std::string write(const std::string& text, const std::string& name = "a.mtx") const {
    std::ofstream(path(name), std::ios::binary) << text;
    return path(name);
  }

  std::ptrdiff_t file_count() const { return std::distance(std::filesystem::directory_iterator(folder_), {}); }

 private:
  std::string folder_;
};

/// One line of an expected.tsv, by column. "path" is the file that it describes.
using Expectation = std::map<std::string, std::string>;

/// The variable RUNNEL_TEST_DATA, or else the CMake setting of that name.
inline std::string data_folder() {
  const char* chosen = std::getenv("RUNNEL_TEST_DATA");
  return chosen != nullptr ? chosen : RUNNEL_TEST_DATA;
}

/// The lines of `<data_folder>/<folder>/expected.tsv`; none if that is absent.
inline std::vector<Expectation> expectations(const std::string& folder) {
  const std::string base = data_folder() + "/" + folder + "/";
  std::ifstream table(base + "expected.tsv");
  std::vector<std::string> columns;
  std::vector<Expectation> rows;
  for (std::string line; std::getline(table, line);) {
    std::vector<std::string> cells;
    std::istringstream split(line);
    for (std::string cell; std::getline(split, cell, '\t');) cells.push_back(cell);
    if (columns.empty()) {
      columns = cells;
      continue;
    }
    Expectation& row = rows.emplace_back(Expectation{{"path", base + cells.at(0)}});
    for (std::size_t k = 0; k < cells.size(); ++k) row[columns.at(k)] = cells[k];
  }
  return rows;
}

inline const std::string no_data = "the public test matrices are not in " + data_folder();

}  // namespace runnel::test
