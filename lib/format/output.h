// A user's file being written. It appears whole or not at all.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/os.h"
#include "format/options.h"

namespace quern::internal {

// The bytes go to a hidden file beside `path`, which Commit renames and the destructor otherwise
// removes. A pipe or a device, such as /dev/stdout, is written directly.
class Output {
 public:
  Output(std::string path, Compression compression);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void Write(std::string_view bytes);
  void Commit();

 private:
  class Compressor;

  void Open();

  std::string path_;
  std::string temporary_;
  std::unique_ptr<Compressor> compressor_;
  std::optional<os::File> file_;
};

}  // namespace quern::internal
