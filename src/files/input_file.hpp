// InputFile: the bytes of a plain or gzipped file.
#pragma once

#include <zlib.h>

#include <memory>
#include <span>
#include <string>

namespace runnel::files {

/// All of it throws io::FileError.
class InputFile {
 public:
  explicit InputFile(std::string path);

  const std::string& path() const noexcept { return path_; }

  /// Returns how many bytes it has read, which is 0 only at the end. `line` is for the message about damaged data.
  std::size_t read(std::span<char> to, long line = 0);

  /// The rest of the file.
  std::string read_all();

 private:
  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

}  // namespace runnel::files
