// A user's file being written. It appears whole or not at all.
#pragma once

#include <memory>
#include <string>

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
  void WriteRaw(std::string_view bytes);

  std::string path_;
  std::string temporary_;
  std::unique_ptr<Compressor> compressor_;
  int descriptor_ = -1;
};

}  // namespace quern::internal
